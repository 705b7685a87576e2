// The highest scores of each row, and what goes with them.
import { decodeStrings, elementCount, type EncodedTensor, type Shape } from '@consort/tensor'
import { BuiltInInstance, type BuiltInSource } from '../builtin/instance.ts'
import { checkAligned, numbersOf, setIntegers, textTensor, type Allocate, type Step } from '../builtin/step.ts'
import { checkLabels, classAxis, type TopKSettings } from './settings.ts'

type Scores = Float32Array | Float64Array

export function open({ settings, labels, budgetBytes }: BuiltInSource<TopKSettings> & { labels: string[] }) {
  return new BuiltInInstance(topKStep(settings, labels), budgetBytes)
}

function topKStep(settings: TopKSettings, labels: readonly string[]): Step {
  const { k, softmax, sigmoid } = settings
  const scoreOf = sigmoid ? (score: number) => 1 / (1 + Math.exp(-score)) : (score: number) => score
  return {
    run(inputs, wanted, allocate) {
      const axis = classAxis(settings, inputs.scores!.shape)
      const count = inputs.scores!.shape[axis]!
      if (inputs.candidates) checkAligned(inputs, 'candidates', 'scores', axis + 1)
      checkLabels(settings, labels, inputs.scores!.shape)

      const shape = [...inputs.scores!.shape.slice(0, axis), Math.min(k, count)]
      const topScores = allocate('top_scores', wanted.top_scores ?? 'FP32', shape)
      const [all, kept] = [numbersOf(inputs.scores!) as Scores, numbersOf(topScores)]
      /** Places among the scores of all rows. */
      const places: number[] = []
      for (let start = 0; start < all.length; start += count) {
        const scores = all.subarray(start, start + count)
        const best = highest(scores, k)
        const shown = softmax ? softmaxOf(scores, scores[best[0]!]!) : scoreOf
        for (const index of best) kept[places.push(start + index) - 1] = shown(scores[index]!)
      }

      const indices = places.map((place) => place % count)
      const topIndices = wanted.top_indices && allocate('top_indices', wanted.top_indices, shape)
      if (topIndices) setIntegers(numbersOf(topIndices), indices, 0)
      const labelAt = (index: number): string => labels[index]!
      return {
        top_scores: topScores,
        top_indices: topIndices,
        top_labels: wanted.top_labels && textTensor(shape, indices.map(labelAt)),
        top_candidates: wanted.top_candidates && gather(inputs.candidates!, places, shape, allocate),
      }
    },
  }
}

/** The indices of the `k` highest, best first. Of equal scores the earlier wins, and NaN comes after every number. */
function highest(scores: Scores, k: number): number[] {
  const isNan = (index: number): number => Number(Number.isNaN(scores[index]))
  const order = (a: number, b: number): number => scores[b]! - scores[a]! || isNan(a) - isNan(b) || a - b
  let best: number[] = []
  /** What is no higher than this has `k` ahead of it already, so most of a long row is never sorted. */
  let floor = NaN
  for (let index = 0; index < scores.length; index++) {
    if (scores[index]! <= floor || best.push(index) < 2 * k) continue
    best = best.sort(order).slice(0, k)
    floor = scores[best[k - 1]!]!
  }
  return best.sort(order).slice(0, k)
}

/** Over the whole row, but for its NaNs, which stay NaN. */
function softmaxOf(scores: Scores, top: number): (score: number) => number {
  // The difference of two infinities would be NaN.
  const weight = (score: number): number => (score === top ? 1 : Math.exp(score - top))
  let total = 0
  for (let index = 0; index < scores.length; index++) total += weight(scores[index]!) || 0
  return (score) => weight(score) / total
}

/** A candidate may be a whole slice, such as a box. */
function gather(
  { datatype, shape, bytes }: EncodedTensor,
  places: readonly number[],
  kept: Shape,
  allocate: Allocate,
): EncodedTensor {
  const sliceShape = shape.slice(kept.length)
  const keptShape = [...kept, ...sliceShape]
  if (datatype === 'BYTES') {
    const [elements, size] = [decodeStrings(bytes), elementCount(sliceShape)]
    const picked = places.flatMap((place) => elements.slice(place * size, (place + 1) * size))
    return textTensor(keptShape, picked)
  }
  const picked = allocate('top_candidates', datatype, keptShape)
  const size = picked.bytes.length / places.length
  places.forEach((place, at) => picked.bytes.set(bytes.subarray(place * size, (place + 1) * size), at * size))
  return picked
}
