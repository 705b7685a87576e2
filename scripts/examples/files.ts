import { linkSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'

/** Whoever reads `path` meanwhile, or after a crash, finds the old content or the new, never a part. */
export function writeAtomically(path: string, content: string | Uint8Array): void {
  replace(path, (partial) => writeFileSync(partial, content))
}

/** Makes `path` another name of the file `existing`, in the same way. */
export function linkAtomically(existing: string, path: string): void {
  replace(path, (partial) => linkSync(existing, partial))
}

function replace(path: string, make: (partial: string) => void): void {
  const partial = `${path}.${process.pid}.partial`
  mkdirSync(dirname(path), { recursive: true })
  try {
    make(partial)
    renameSync(partial, path)
  } finally {
    rmSync(partial, { force: true })
  }
}
