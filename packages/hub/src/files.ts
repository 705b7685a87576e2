// A model's files, wherever they are.
import { existsSync, readdirSync, statSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { basename, dirname, join, posix } from 'node:path'
import { IS_LFS_POINTER, isLfsPointer, LARGEST_POINTER_BYTES } from '@consort/config'
import { isRecord } from '@consort/protocol'
import { messageOf } from '@consort/tensor'
import { ggufParts } from './gguf-files.ts'
import type { LocalSource } from './source.ts'

export type Json = Record<string, unknown>

/** As deep as any model's files lie. It also ends a loop of symbolic links. */
const MAX_DEPTH = 4

/** Only a listed name can be opened, so a path that one of the files gives never leads out of the model. */
export class ModelFiles {
  readonly names: readonly string[]
  /** Whether a file that is not listed may exist all the same, as in a cache that has only some. */
  readonly mayExist: (name: string) => boolean
  readonly #fetch: (name: string) => Promise<string>

  constructor(
    names: readonly string[],
    fetch: (name: string) => Promise<string>,
    mayExist: (name: string) => boolean = () => false,
  ) {
    this.names = names.filter((name) => name.split('/').every((part) => /^[^.\\][^\\]*$/.test(part)))
    this.#fetch = fetch
    this.mayExist = mayExist
  }

  has(name: string): boolean {
    return this.names.includes(posix.normalize(name))
  }

  /** Where the file is on this machine, once it has been downloaded. */
  async path(name: string): Promise<string> {
    if (!this.has(name)) throw new Error(`it has no file ${name}`)
    const path = await this.#fetch(posix.normalize(name))
    const isPointer = statSync(path).size <= LARGEST_POINTER_BYTES && isLfsPointer(await readFile(path, 'latin1'))
    if (isPointer) throw new Error(`${path} ${IS_LFS_POINTER}`)
    return path
  }

  async parse(name: string): Promise<unknown> {
    const text = await readFile(await this.path(name), 'utf8')
    try {
      return JSON.parse(text)
    } catch (error) {
      throw new Error(`its ${name} is not JSON: ${messageOf(error)}`, { cause: error })
    }
  }

  /** Empty if there is no such file. */
  async json(name: string): Promise<Json> {
    const content = this.has(name) ? await this.parse(name) : {}
    if (!isRecord(content)) throw new Error(`its ${name} is not a JSON object`)
    return content
  }

  subfolder(folder: string): ModelFiles {
    const prefix = posix.join(folder || '.', '/').replace(/^\.\/$/, '')
    const names = this.names.filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length))
    return new ModelFiles(names, (name) => this.#fetch(prefix + name))
  }
}

export function localFiles({ kind, path }: LocalSource): ModelFiles {
  const folder = kind === 'folder' ? path : dirname(path)
  const names = kind === 'folder' ? listFolder(path) : ggufParts(basename(path))
  return new ModelFiles(
    names.filter((name) => existsSync(join(folder, name))),
    async (name) => join(folder, name),
  )
}

/** It follows symbolic links, of which a folder in Hugging Face's cache consists. */
export function listFolder(folder: string, depth = MAX_DEPTH): string[] {
  const visible = readdirSync(folder).filter((name) => !name.startsWith('.'))
  return visible.sort().flatMap((name) => {
    const stats = statSync(join(folder, name), { throwIfNoEntry: false })
    if (stats?.isFile()) return [name]
    return stats?.isDirectory() && depth > 1
      ? listFolder(join(folder, name), depth - 1).map((inner) => `${name}/${inner}`)
      : []
  })
}

/** The first of the values that is a plausible size. For no limit, transformers writes -1 or 1e30. */
export function sizeOf(...values: unknown[]): number | undefined {
  return values.find(
    (value): value is number => Number.isInteger(value) && Number(value) > 0 && Number(value) < 2 ** 31,
  )
}
