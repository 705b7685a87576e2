import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { Models } from './workloads.ts'

let root: string | undefined

/** A new folder that goes when the process does. */
export function scratchFolder(): string {
  if (root === undefined) {
    const made = (root = mkdtempSync(join(tmpdir(), 'consort-bench-')))
    process.once('exit', () => rmSync(made, { recursive: true, force: true }))
  }
  return mkdtempSync(join(root, 'run-'))
}

/** A repository that holds nothing but `workloads`. */
export function repositoryOf(...workloads: Models[]): string {
  const repository = scratchFolder()
  for (const workload of workloads) workload.write(repository)
  return repository
}
