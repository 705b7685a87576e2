import { join } from 'node:path'
import { LoadProblem, readLines } from '@consort/backends'
import type { ConfigDraft } from '@consort/config'
import { messageOf } from '@consort/tensor'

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
