// Reading the files that a config names.
import { readFile, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { IS_LFS_POINTER, isLfsPointer, LARGEST_POINTER_BYTES } from '@consort/config'
import { decodeText, lineAndColumn, undecodedAt } from '@consort/protocol'
import { LoadProblem, type FieldPath } from './problem.ts'

/** A file in the version's folder or, for all versions, in the model's. `field` is where the config names it. */
export async function findSharedFile(
  directory: string,
  version: number,
  name: string,
  field: FieldPath,
): Promise<string> {
  const folders = [join(directory, String(version)), directory]
  for (const path of folders.map((folder) => join(folder, name))) {
    if ((await stat(path).catch(() => undefined))?.isFile()) return path
  }
  throw new LoadProblem(`there is no ${name} in ${folders.join(' or ')}`, field)
}

export async function readRealFile(path: string): Promise<Buffer> {
  const bytes = await readFile(path)
  if (isLfsPointer(bytes.toString('latin1', 0, LARGEST_POINTER_BYTES))) throw new Error(`${path} ${IS_LFS_POINTER}`)
  return bytes
}

export async function readLines(file: string): Promise<string[]> {
  const bytes = await readRealFile(file)
  const text = decodeText(bytes)
  const at = text.includes('\0') ? text.indexOf('\0') : undecodedAt(text, bytes)
  if (at !== -1) throw new Error(`${file} is not UTF-8 at ${lineAndColumn(text, at)}; save it as UTF-8`)
  return text.split(/\r\n|\r|\n/)
}
