// Where Linux's dynamic loader would find a library. Nothing is loaded, and no process is started.
import { existsSync, readFileSync } from 'node:fs'
import { resolve } from 'node:path'

const CACHE = '/etc/ld.so.cache'
const DEFAULT_FOLDERS = ['/usr/lib/x86_64-linux-gnu', '/usr/lib/aarch64-linux-gnu', '/usr/lib64', '/usr/lib']

/** Every copy, in the loader's order. */
export function locateLibrary(name: string, libraryPath = process.env.LD_LIBRARY_PATH ?? ''): string[] {
  const inFolders = (folders: string[]) => folders.map((folder) => resolve(folder, name))
  // Each of the cache's formats holds its paths as C strings.
  const strings = existsSync(CACHE) ? readFileSync(CACHE, 'utf8').split('\0') : []
  const cached = strings.filter((text) => text.startsWith('/') && text.endsWith(`/${name}`))
  const listed = inFolders(libraryPath.split(':').filter(Boolean))
  return [...listed, ...cached, ...inFolders(DEFAULT_FOLDERS)].filter(existsSync)
}
