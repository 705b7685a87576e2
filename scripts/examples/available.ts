import { mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs'
import { join, resolve } from 'node:path'

/**
 * Makes `folder` a repository of links to the models that are not `missing`, so that a server does not try to load what
 * set-up has already reported. With none missing, there is no such folder.
 */
export function linkAvailable(repository: string, missing: readonly string[], folder: string): void {
  rmSync(folder, { recursive: true, force: true })
  if (missing.length === 0) return
  mkdirSync(folder, { recursive: true })
  for (const name of readdirSync(repository)) {
    if (name.startsWith('.') || missing.includes(name)) continue
    symlinkSync(resolve(repository, name), join(folder, name), 'junction')
  }
}
