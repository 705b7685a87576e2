// What a user names: a model on the hub, a downloaded folder or a GGUF file.
import { existsSync, statSync } from 'node:fs'
import { basename, resolve } from 'node:path'
import { ggufStem } from './gguf-files.ts'

interface Named {
  /** The model's name, unless the user gives another. */
  readonly name: string
  /** Its id on the hub, if that is known. */
  readonly id: string | undefined
  readonly quantisation: string | undefined
}

export interface HubSource extends Named {
  readonly kind: 'hub'
  readonly id: string
  readonly revision: string
}

export interface LocalSource extends Named {
  readonly kind: 'folder' | 'file'
  readonly path: string
}

export type Source = HubSource | LocalSource

const HUB_FORM = /^((?:\w[\w.-]*\/)?\w[\w.-]*)(?:@([^:\s]+))?(?::(\w[^@\s]*))?(?:@([^:\s]+))?$/
/** The folder of one commit in Hugging Face's cache. */
const SNAPSHOT = /\/models--([^/]+)\/snapshots\/\w+$/

export function parseSource(text: string): Source {
  if (existsSync(text)) return localSource(text, undefined)
  const [, folder, type] = /^(.+):([^:]+)$/.exec(text) ?? []
  if (folder && existsSync(folder) && statSync(folder).isDirectory()) return localSource(folder, type)
  if (/^[./~]|^[^:]*\.gguf$/i.test(text)) throw new Error('there is no such file or folder')

  const [, id, before, quantisation, after] = HUB_FORM.exec(text) ?? []
  if (!id || (before && after) || text.includes('..')) {
    throw new Error('it is no file or folder, and not of the form OWNER/NAME[:QUANTISATION][@REVISION]')
  }
  return { kind: 'hub', id, name: basename(id), quantisation, revision: before ?? after ?? 'main' }
}

function localSource(text: string, quantisation: string | undefined): LocalSource {
  const path = resolve(text)
  const kind = statSync(path).isDirectory() ? 'folder' : 'file'
  const id = SNAPSHOT.exec(path)?.[1]!.replace('--', '/')
  const name = kind === 'file' ? ggufStem(basename(path)) : basename(id ?? path)
  return { kind, path, id, quantisation, name: name.replace(/[^\p{L}\p{N}_.-]+/gu, '-').replace(/^[.-]+/, '') }
}

/** A name is a folder's, a part of URLs and a word of the commands that `add` prints. */
export function checkName(name: string): void {
  if (/^[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,127}$/u.test(name)) return
  throw new Error(
    `'${name}' cannot be a model's name. Use up to 128 letters, digits, '_', '-' and '.' with \`consort add --as\``,
  )
}
