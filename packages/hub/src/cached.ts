// `serve --model`: each source gets a repository of its own in the user's cache.
//
//   consort/models/NAME-SOURCE/STATE/
//
// SOURCE is a hash of where the model is from. STATE is a hash of all else that its folders depend on.
import { createHash } from 'node:crypto'
import { existsSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs'
import { symlink } from 'node:fs/promises'
import { dirname, join, resolve } from 'node:path'
import { build } from './build.ts'
import { linkOrCopy } from './chat.ts'
import type { Context } from './context.ts'
import { hubEndpoint, userCacheFolder } from './environment.ts'
import { localFiles } from './files.ts'
import { checkName, type LocalSource, type Source } from './source.ts'
import { TUNING } from './tuning.ts'

/** The state before the newest stays, since a server that is being replaced may still use it. */
const KEPT_STATES = 2

const hashOf = (...values: unknown[]) => createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 16)

/** Gives the repository's path. If it exists already, neither the hub nor Python is needed. */
export async function cachedRepository(source: Source, version: string, context: Context): Promise<string> {
  const { name } = source
  checkName(name)
  const isOnHub = source.kind === 'hub'
  const parent = resolve(userCacheFolder(), 'consort/models', `${name}-${hashOf(source, isOnHub && hubEndpoint())}`)
  const repository = join(parent, hashOf(version, TUNING, !isOnHub && fingerprint(source)))
  if (existsSync(join(repository, name))) return repository

  // The user's own file is there at each start, and the cache should not keep gigabytes that the user has deleted.
  const placeGguf = isOnHub ? linkOrCopy : (original: string, target: string) => symlink(original, target)
  await build(
    { source, name, parent, placeGguf, publish: (folders) => publish(folders.repository, repository) },
    context,
  )
  return repository
}

function fingerprint(source: LocalSource): unknown {
  const folder = source.kind === 'folder' ? source.path : dirname(source.path)
  return localFiles(source).names.map((name) => {
    // The ctime also shows a write that kept the mtime, as `cp -p` does.
    const { size, mtimeMs, ctimeMs } = statSync(join(folder, name))
    return [name, size, mtimeMs, ctimeMs]
  })
}

/** Of two servers that start at once, each builds the repository, and both use the one that was finished first. */
function publish(built: string, repository: string): void {
  try {
    renameSync(built, repository)
  } catch (error) {
    if (existsSync(repository)) return
    throw error
  }
  const parent = dirname(repository)
  const states = readdirSync(parent).filter((name) => !name.startsWith('.'))
  const older = states.map((name) => join(parent, name)).filter((path) => path !== repository)
  const timeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0
  older.sort((a, b) => timeOf(b) - timeOf(a))
  for (const path of older.slice(KEPT_STATES - 1)) rmSync(path, { recursive: true, force: true })
}
