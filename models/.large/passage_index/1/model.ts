import type { ModelContext, ModelOutputs, ModelRequest } from 'consort'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'

const DEFAULT_HITS = 10

let passages: { source: string; text: string; embedding: number[] }[]

export function initialize({ directory }: ModelContext): void {
  passages = JSON.parse(readFileSync(join(directory, 'passages.json'), 'utf8'))
}

export function execute(
  { inputs }: ModelRequest<{ embedding: 'FP32'; hits?: 'INT32'; min_similarity?: 'FP32' }>,
  { parameters }: ModelContext,
): ModelOutputs {
  const count = inputs.hits?.data[0] ?? DEFAULT_HITS
  if (count < 0) throw Object.assign(new Error(`hits must be 0 or more, not ${count}`), { code: 'INVALID_ARG' })
  const least = inputs.min_similarity?.data[0] ?? -Infinity

  const hits = passages
    .map(({ source, text, embedding }) => ({ source, text, similarity: dot(embedding, inputs.embedding.data) }))
    .filter(({ similarity }) => similarity >= least)
    .sort((a, b) => b.similarity - a.similarity)
    .slice(0, count)
  const unclear = hits.length > 1 && hits[0]!.similarity - hits[1]!.similarity < Number(parameters.margin)
  return {
    passages: { shape: [1, hits.length], data: hits.map(({ text }) => text) },
    sources: { shape: [1, hits.length], data: hits.map(({ source }) => source) },
    similarities: { shape: [1, hits.length, 1], data: hits.map(({ similarity }) => similarity) },
    unclear: { shape: [1, 1], data: [unclear] },
  }
}

function dot(a: number[], b: Float32Array): number {
  let sum = 0
  for (let index = 0; index < a.length; index++) sum += a[index]! * b[index]!
  return sum
}
