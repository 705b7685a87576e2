import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Signature } from '@consort/config'
import { messageOf } from '@consort/tensor'
import { LoadProblem } from './problem.ts'

/** For each output, its labels if it names a file: one a line, and an empty line is a class with none. */
export function readLabels({ outputs }: Signature, directory: string): Promise<(string[] | undefined)[]> {
  return Promise.all(
    outputs.map(async ({ name, labelFilename }, index) => {
      if (!labelFilename) return undefined
      const bytes = await readFile(join(directory, labelFilename)).catch((error: unknown) => {
        const path = ['output', index, 'label_filename']
        throw new LoadProblem(`the labels of output '${name}' cannot be read: ${messageOf(error)}`, path)
      })
      // TextDecoder drops a byte-order mark.
      return new TextDecoder().decode(bytes).split(/\r\n|\r|\n/)
    }),
  )
}
