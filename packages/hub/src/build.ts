// Writes a model's folders in a hidden folder, on the file system where they are to stay.
import { mkdir, mkdtemp, readdir, rm, stat } from 'node:fs/promises'
import { basename, join } from 'node:path'
import type { PlaceFile } from './chat.ts'
import type { Context } from './context.ts'
import { localFiles } from './files.ts'
import { ModelFolders } from './folders.ts'
import type { Source } from './source.ts'
import { writeModel, type Task } from './task.ts'

export interface Build {
  readonly source: Source
  readonly name: string
  /** The folder that gets the hidden one. */
  readonly parent: string
  readonly placeGguf: PlaceFile
  /** Moves the finished folders to their place. */
  publish(folders: ModelFolders): void
}

const HIDDEN = '.consort-add-'
/** A hidden folder of this age is from a process that was killed. */
const ABANDONED_MS = 24 * 3600_000

export async function build({ source, name, parent, placeGguf, publish }: Build, context: Context): Promise<Task> {
  const { files, commit } = await open(source, context)
  const spelling = source.id && source.quantisation && `${source.id}:${source.quantisation}`
  const aliases = [source.id, spelling].filter((alias): alias is string => Boolean(alias) && alias !== name)
  const origin = source.kind === 'hub' ? `${spelling ?? source.id}@${commit}` : (source.id ?? basename(source.path))

  await mkdir(parent, { recursive: true })
  await removeAbandoned(parent)
  const hidden = await mkdtemp(join(parent, HIDDEN))
  try {
    const folders = new ModelFolders(hidden, { name, aliases, origin }, context)
    const task = await writeModel(folders, source, files, placeGguf)
    context.signal.throwIfAborted()
    publish(folders)
    return task
  } finally {
    await rm(hidden, { recursive: true, force: true })
  }
}

async function open(source: Source, context: Context) {
  if (source.kind !== 'hub') return { files: localFiles(source), commit: undefined }
  // Hugging Face's library is slow to load, and a start from the cache does not need it.
  const { hubFiles } = await import('./download/files.ts')
  return hubFiles(source, context)
}

async function removeAbandoned(parent: string): Promise<void> {
  for (const name of (await readdir(parent)).filter((name) => name.startsWith(HIDDEN))) {
    const path = join(parent, name)
    // Another process may be removing it too, or another user may own it.
    await stat(path)
      .then(({ mtimeMs }) => (Date.now() - mtimeMs > ABANDONED_MS ? rm(path, { recursive: true }) : undefined))
      .catch(() => {})
  }
}
