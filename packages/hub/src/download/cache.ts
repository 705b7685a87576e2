// One model in the cache that Hugging Face's libraries share. Every change is one rename, so it needs no lock.
//
//   refs/REVISION            the commit that a branch or tag named when it was last asked for
//   trees/COMMIT.json        all the files of that commit
//   blobs/CHECKSUM           a file's content
//   snapshots/COMMIT/NAME    a link to the blob, for each file that has been downloaded
//   .no_exist/COMMIT/NAME    a file that Python has asked for in vain
import { randomUUID } from 'node:crypto'
import { existsSync } from 'node:fs'
import { mkdir, readFile, rename, rm, symlink, writeFile } from 'node:fs/promises'
import { dirname, join, relative, resolve } from 'node:path'
import { getHFHubCachePath, getRepoFolderName } from '@huggingface/hub'
import { expandHome } from './connection.ts'

export interface TreeEntry {
  readonly size: number
  readonly blob_id: string
  readonly lfs_sha256?: string | undefined
  readonly lfs_size?: number | undefined
  readonly xet_hash?: string | undefined
}

export type Tree = Readonly<Record<string, TreeEntry>>

export const COMMIT = /^([0-9a-f]{40}|[0-9a-f]{64})$/
const TREE_FORMAT = 1

export class HubCache {
  readonly #folder: string

  constructor(id: string) {
    this.#folder = resolve(expandHome(getHFHubCachePath()), getRepoFolderName({ name: id, type: 'model' }))
  }

  blob(checksum: string): string {
    return join(this.#folder, 'blobs', checksum)
  }

  snapshot(commit: string, name = ''): string {
    return join(this.#folder, 'snapshots', commit, name)
  }

  isKnownMissing(commit: string, name: string): boolean {
    return existsSync(join(this.#folder, '.no_exist', commit, name))
  }

  /** Undefined if none of its files is here. */
  async readCommit(revision: string): Promise<string | undefined> {
    const ref = join(this.#folder, 'refs', revision)
    const commit = COMMIT.test(revision) ? revision : (await readFile(ref, 'utf8').catch(() => '')).trim()
    return COMMIT.test(commit) && existsSync(this.snapshot(commit)) ? commit : undefined
  }

  async writeCommit(revision: string, commit: string): Promise<void> {
    if (revision !== commit) await replace(join(this.#folder, 'refs', revision), (path) => writeFile(path, commit))
  }

  async readTree(commit: string): Promise<Tree | undefined> {
    const text = await readFile(this.#tree(commit), 'utf8').catch(() => '{}')
    const { format_version: format, files } = JSON.parse(text) as { format_version?: number; files?: Tree }
    return format === TREE_FORMAT ? files : undefined
  }

  async writeTree(commit: string, files: Tree): Promise<void> {
    await replace(this.#tree(commit), (path) => writeFile(path, JSON.stringify({ format_version: TREE_FORMAT, files })))
  }

  async link(commit: string, name: string, checksum: string): Promise<void> {
    const link = this.snapshot(commit, name)
    await replace(link, (path) => symlink(relative(dirname(link), this.blob(checksum)), path))
  }

  #tree(commit: string): string {
    return join(this.#folder, 'trees', `${commit}.json`)
  }
}

async function replace(path: string, create: (path: string) => Promise<void>): Promise<void> {
  const temporary = join(dirname(path), `.${randomUUID()}`)
  await mkdir(dirname(path), { recursive: true })
  try {
    await create(temporary)
    await rename(temporary, path)
  } finally {
    await rm(temporary, { force: true })
  }
}
