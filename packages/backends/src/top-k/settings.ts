import { DATA_TYPES, invalidArgument, type Shape } from '@consort/tensor'
import { FLOAT_TYPES, ID_TYPES, MOST_INT32, type Define, type Port } from '../builtin/ports.ts'

export interface TopKSettings {
  readonly k: number
  readonly softmax: boolean
  readonly sigmoid: boolean
  readonly labelsFile: string | undefined
  /** Whether each score has an axis of its own, as in [N, 1]. */
  readonly isColumn: boolean
}

export function classAxis({ isColumn }: TopKSettings, scores: Shape): number {
  return scores.length - (isColumn ? 2 : 1)
}

export function checkLabels(settings: TopKSettings, labels: readonly string[], scores: Shape): void {
  const count = scores[classAxis(settings, scores)]!
  if (!settings.labelsFile || count <= labels.length) return
  throw invalidArgument(`input 'scores' has ${count} classes, but ${settings.labelsFile} has ${labels.length} labels`)
}

export const defineTopK: Define<TopKSettings> = (parameters, listed) => {
  const k = parameters.count('k', 1, MOST_INT32) ?? 5
  const softmax = parameters.flag('softmax') ?? false
  const sigmoid = parameters.flag('sigmoid') ?? false
  if (softmax && sigmoid) parameters.refuse('sigmoid', "cannot be true together with 'softmax'")
  const labelsFile = parameters.filename('labels')

  const scoreDims = listed('scores')?.dims ?? []
  const isColumn = scoreDims.length > 1 && scoreDims.at(-1) === 1
  const axis = Math.max(0, scoreDims.length - (isColumn ? 2 : 1))
  const count = scoreDims[axis] ?? -1
  const kept = Math.min(k, count)
  const candidates = listed('candidates')
  const candidateDims = candidates?.dims.slice(axis + 1) ?? []

  const outputs: Port[] = [
    { name: 'top_scores', types: FLOAT_TYPES, dims: [kept] },
    { name: 'top_indices', types: ID_TYPES, dims: [kept] },
  ]
  if (parameters.text('labels') !== undefined) outputs.push({ name: 'top_labels', types: ['BYTES'], dims: [kept] })
  if (candidates) {
    outputs.push({ name: 'top_candidates', types: [candidates.datatype ?? 'BYTES'], dims: [kept, ...candidateDims] })
  }
  const numericTypes = DATA_TYPES.filter((type) => type !== 'BYTES')
  return {
    settings: { k, softmax, sigmoid, labelsFile, isColumn },
    maxBatchSize: 32,
    inputs: [
      { name: 'scores', types: FLOAT_TYPES, dims: isColumn ? [-1, 1] : [-1] },
      { name: 'candidates', types: ['BYTES', ...numericTypes], dims: [-1, ...candidateDims], mustBeListed: true },
    ],
    outputs,
    absent: { top_labels: "takes the parameter 'labels'", top_candidates: "takes the input 'candidates'" },
  }
}
