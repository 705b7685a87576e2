import { join } from 'node:path'
import type { ConfigDraft } from '@consort/config'
import { decodeText, lineAndColumn, undecodedAt } from '@consort/protocol'
import { messageOf } from '@consort/tensor'
import { readRealFile } from './lfs-pointers.ts'
import { LoadProblem } from './problem.ts'

/** For each output, its labels if it names a file: one a line, and an empty line is a class with none. */
export function readLabels(
  { outputs }: Pick<ConfigDraft, 'outputs'>,
  directory: string,
): Promise<(string[] | undefined)[]> {
  return Promise.all(outputs.map((output, index) => readOutputLabels(output, index, directory)))
}

export async function readOutputLabels(
  { name, labelFilename }: ConfigDraft['outputs'][number],
  index: number,
  directory: string,
): Promise<string[] | undefined> {
  if (!labelFilename) return undefined
  return readLines(join(directory, labelFilename)).catch((error: unknown) => {
    const path = ['output', index, 'label_filename']
    throw new LoadProblem(`the labels of output '${name}' cannot be read: ${messageOf(error)}`, path)
  })
}

export async function readLines(file: string): Promise<string[]> {
  const bytes = await readRealFile(file)
  const text = decodeText(bytes)
  const at = text.includes('\0') ? text.indexOf('\0') : undecodedAt(text, bytes)
  if (at !== -1) throw new Error(`${file} is not UTF-8 or UTF-16 at ${lineAndColumn(text, at)}; save it as UTF-8`)
  return text.split(/\r\n|\r|\n/)
}
