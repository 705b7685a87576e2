import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'

/** Whoever reads `path` meanwhile, or after a crash, finds the old content or the new, never a part. */
export function writeAtomically(path: string, content: string | Uint8Array): void {
  const partial = `${path}.${process.pid}.partial`
  mkdirSync(dirname(path), { recursive: true })
  try {
    writeFileSync(partial, content)
    renameSync(partial, path)
  } finally {
    rmSync(partial, { force: true })
  }
}
