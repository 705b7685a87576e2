// How a change to a model's files is noticed.
import { createHash } from 'node:crypto'
import { readdir, readFile, stat } from 'node:fs/promises'
import { join } from 'node:path'

/** Folders that tools keep, and the files that editors and downloads leave while they work. */
const IGNORED = /^[.#]|^(__pycache__|node_modules|4913)$|(~|___jb_\w+___|\.(pyc|log|sw[a-p]|tmp|bak|part|crdownload))$/
/** A folder that holds one of these is a Python environment. */
const ENVIRONMENT = ['pyvenv.cfg', 'conda-meta']
const MOST_ENTRIES = 10_000
/** Some file systems keep times no finer than this, so a second write may leave no trace but its content. */
const COARSEST_CLOCK_MS = 2500
const MOST_DIGESTED_BYTES = 2 ** 20

export interface Mark {
  readonly stamp: string
  /** Only of a small file that was seen soon after it was written. */
  readonly digest: string | undefined
  readonly isRecent: boolean
}

/** By path within the model's folder. A version's folder has one too, since an ensemble's is empty. */
export type Marks = ReadonlyMap<string, Mark>

const FOLDER: Mark = { stamp: 'folder', digest: undefined, isRecent: false }

/** Follows symbolic links, so that a swapped link is a change. What cannot be read is left out. */
export async function markFiles(directory: string, earlier?: Marks): Promise<Marks> {
  const marks = new Map<string, Mark>()
  let entries = 0
  const visit = async (path: string, above: readonly string[]): Promise<void> => {
    const full = join(directory, path)
    const stats = await stat(full, { bigint: true })
    if (stats.isFile()) {
      const stamp = `${stats.ino} ${stats.size} ${stats.mtimeNs} ${stats.mode}`
      const isRecent = Math.abs(Date.now() - Number(stats.ctimeMs)) < COARSEST_CLOCK_MS
      const before = earlier?.get(path)
      if (stats.size > MOST_DIGESTED_BYTES) {
        marks.set(path, { stamp: `${stamp} ${stats.ctimeNs}`, digest: undefined, isRecent: false })
      } else if (isRecent || before?.isRecent) {
        marks.set(path, { stamp, digest: await digestOf(full), isRecent })
      } else {
        marks.set(path, before?.stamp === stamp ? before : { stamp, digest: undefined, isRecent })
      }
      return
    }
    const identity = `${stats.dev} ${stats.ino}`
    if (!stats.isDirectory() || above.includes(identity)) return
    if (/^\d+$/.test(path)) marks.set(path, FOLDER)
    const names = (await readdir(full)).filter((name) => !IGNORED.test(name))
    if (path !== '' && ENVIRONMENT.some((name) => names.includes(name))) return
    // A data set beside the model is passed over whole, so that the same files are marked each time.
    if (names.length + entries > MOST_ENTRIES) return
    entries += names.length
    for (const name of names.sort()) await visit(join(path, name), [...above, identity]).catch(() => {})
  }
  await visit('', []).catch(() => {})
  return marks
}

/** The paths that were added, removed or written. */
export function changedPaths(before: Marks, after: Marks): string[] {
  return [...new Set([...before.keys(), ...after.keys()])].filter((path) => {
    const [old, now] = [before.get(path), after.get(path)]
    return old?.stamp !== now?.stamp || (old?.digest && now?.digest && old.digest !== now.digest)
  })
}

export async function digestOf(file: string): Promise<string> {
  return createHash('sha256')
    .update(await readFile(file))
    .digest('base64')
}
