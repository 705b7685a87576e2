// The JSON of the answers whose size grows with their request.
import { bytesOf, decodeStrings, privateCopy, viewAs } from '@consort/tensor'
import { writeElements, type Write } from '../http/write-data.ts'
import { badOutput } from './errors.ts'
import type { EmbeddingsOptions } from './requests.ts'

/** How far the length of a vector that was normalised in half precision may be from 1. */
const UNIT_TOLERANCE = 2e-3

/** Some consecutive rows of an FP32 output. */
export interface FloatRows {
  readonly width: number
  readonly bytes: Uint8Array
}

interface RowsAnswer {
  readonly model: string
  readonly rows: readonly FloatRows[]
  /** Undefined unless the model has counted them. */
  readonly inputTokens: number | undefined
}

export interface EmbeddingsAnswer extends RowsAnswer, EmbeddingsOptions {
  readonly kind: 'embeddings'
}

export interface RerankAnswer extends RowsAnswer {
  readonly kind: 'rerank'
  readonly id: string
  readonly topN: number | undefined
  readonly areProbabilities: boolean
  /** In the binary form of BYTES, if they are to be returned. */
  readonly documents: Uint8Array | undefined
}

/** A completion, or a chunk of one. */
export interface GeneratedAnswer {
  readonly kind: 'generated'
  readonly body: object
  /** Of all the text in it. */
  readonly textLength: number
}

export type OpenAiAnswer = EmbeddingsAnswer | RerankAnswer | GeneratedAnswer

/** One line of JSON. Throws INTERNAL for numbers that the model should not have given. */
export function writeOpenAiAnswer(answer: OpenAiAnswer, write: Write): void {
  if (answer.kind === 'embeddings') writeEmbeddings(answer, write)
  else if (answer.kind === 'rerank') writeRanking(answer, write)
  else write(JSON.stringify(answer.body))
}

function writeEmbeddings({ model, rows, inputTokens, isBase64, dimensions }: EmbeddingsAnswer, write: Write): void {
  write(`{"object":"list","model":${JSON.stringify(model)},"data":[`)
  let index = 0
  for (const whole of eachRow(rows)) {
    if (!Number.isFinite(lengthOf(whole))) throw badOutput('embedding', `for input ${index} is not finite`)
    const vector = dimensions !== undefined && dimensions < whole.length ? truncate(whole, dimensions) : whole
    write(`${index > 0 ? ',' : ''}{"object":"embedding","index":${index++},"embedding":`)
    if (isBase64) {
      write(`"${Buffer.from(vector.buffer, vector.byteOffset, vector.byteLength).toString('base64')}"}`)
    } else {
      write('[')
      writeElements('an embedding', { datatype: 'FP32', shape: [vector.length], bytes: bytesOf(vector) }, write)
      write(']}')
    }
  }
  write(`]${usageField(inputTokens)}}`)
}

/** A vector of length 1 keeps that length. */
function truncate(vector: Float32Array, dimensions: number): Float32Array {
  const start = vector.subarray(0, dimensions)
  const length = lengthOf(start)
  return length > 0 && Math.abs(lengthOf(vector) - 1) <= UNIT_TOLERANCE ? start.map((value) => value / length) : start
}

function lengthOf(vector: Float32Array): number {
  let sum = 0
  for (let at = 0; at < vector.length; at++) sum += vector[at]! ** 2
  return Math.sqrt(sum)
}

function writeRanking(answer: RerankAnswer, write: Write): void {
  const { id, model, rows, inputTokens, topN, areProbabilities, documents } = answer
  const scores = Array.from(eachRow(rows), ([score]) => score!)
  const bad = scores.findIndex((score) => (areProbabilities ? !(score >= 0 && score <= 1) : Number.isNaN(score)))
  if (bad !== -1) {
    const expected = areProbabilities ? `from 0 to 1, as its config's 'probabilities' says` : 'a number'
    throw badOutput('score', `for document ${bad} is ${scores[bad]}, which is not ${expected}`)
  }
  const texts = documents && decodeStrings(documents)
  // Sorted before the sigmoid, which rounds large logits to the same score.
  const best = [...scores.keys()].sort((a, b) => scores[b]! - scores[a]!).slice(0, topN)
  write(`{"id":"${id}","model":${JSON.stringify(model)},"results":[`)
  best.forEach((index, rank) => {
    const score = areProbabilities ? scores[index]! : 1 / (1 + Math.exp(-scores[index]!))
    const document = texts && { text: texts[index]!.toString() }
    write((rank > 0 ? ',' : '') + JSON.stringify({ index, relevance_score: score, document }))
  })
  write(`]${usageField(inputTokens)}}`)
}

function* eachRow(pieces: readonly FloatRows[]): Generator<Float32Array> {
  for (const { width, bytes } of pieces) {
    const values = viewAs('FP32', bytes.byteOffset % 4 === 0 ? bytes : privateCopy([bytes])) as Float32Array
    for (let at = 0; at < values.length; at += width) yield values.subarray(at, at + width)
  }
}

function usageField(tokens: number | undefined): string {
  return tokens === undefined ? '' : `,"usage":{"prompt_tokens":${tokens},"total_tokens":${tokens}}`
}
