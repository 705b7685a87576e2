// A classifier's last step, which scores as transformers' pipelines do.
import { fieldsOf } from '@consort/protocol'
import { parameters, step, tensor, type Lines } from './config-text.ts'
import { sizeOf, type Json } from './files.ts'
import type { ModelFolders } from './folders.ts'
import { TUNING } from './tuning.ts'

export const LABEL_OUTPUTS = ['labels', 'scores']

/** transformers leaves the labels out of a config that has its default two. */
export function labelsOf(config: Json): string[] {
  const names = fieldsOf(config.id2label)
  const length = sizeOf(Object.keys(names).length, config.num_labels) ?? 2
  return Array.from({ length }, (_, id) => String(names[id] ?? `LABEL_${id}`))
}

/** Writes NAME_labels, and gives the step that reads `logits` with it. */
export async function writeLabels(folders: ModelFolders, config: Json): Promise<Lines> {
  const labels = labelsOf(config)
  const isMultiLabel = config.problem_type === 'multi_label_classification' || labels.length === 1
  const scoring = config.problem_type === 'regression' ? undefined : isMultiLabel ? 'sigmoid' : 'softmax'
  const k = scoring === 'softmax' ? Math.min(TUNING.topLabels, labels.length) : labels.length
  await folders.write('labels', 'labels.txt', labels.map((label) => `${label.replace(/[\r\n]+/g, ' ')}\n`).join(''))
  const name = await folders.writeConfig(
    'labels',
    'The k labels with the highest scores, best first.',
    'backend: "top_k"',
    tensor('input', 'scores', 'FP32', [labels.length]),
    parameters({ k, ...(scoring && { [scoring]: true }), labels: 'labels.txt' }),
  )
  return step(name, { scores: 'logits' }, { top_labels: 'labels', top_scores: 'scores' })
}
