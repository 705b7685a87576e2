import type { Signature } from '@consort/config'
import { messageOf } from '@consort/tensor'
import { defineBuiltIn } from '../builtin/definition.ts'
import type { ModelSource } from '../definition.ts'
import { findSharedFile, readLines } from '../files.ts'
import { LoadProblem } from '../problem.ts'
import { checkLabels, defineTopK, type TopKSettings } from './settings.ts'

const LABELS = ['parameters', 'labels']

export const TOP_K = defineBuiltIn({
  name: 'top_k',
  folder: 'top-k',
  runsOn: 'shared threads',
  define: defineTopK,
  async prepare(model, settings) {
    const labels = await readLabels(model, settings)
    const check = ({ inputs }: Signature): void => {
      const { dims, reshape = dims } = inputs.find(({ name }) => name === 'scores')!
      checkLabels(settings, labels, reshape)
    }
    return { source: { labels }, check }
  },
})

async function readLabels({ directory, version }: ModelSource, { labelsFile }: TopKSettings): Promise<string[]> {
  if (!labelsFile) return []
  const lines = await readLines(await findSharedFile(directory, version, labelsFile, LABELS)).catch(
    (error: unknown) => {
      throw new LoadProblem(`the labels cannot be read: ${messageOf(error)}`, LABELS)
    },
  )
  return lines.at(-1) === '' ? lines.slice(0, -1) : lines
}
