// A batch of texts as one call of `/v1/embeddings`.
import { isRecord, type InferRequest } from '@consort/protocol'
import { totalLength } from '@consort/tensor'
import { MOST_JSON_BYTES, type Reply } from '../remote/reply.ts'
import type { FarResponse } from '../remote/stream-reply.ts'
import { unknownPrompt, type PromptSettings } from '../tokenizer/prompts.ts'
import { countOutput, textsOf } from './tensors.ts'

export function toEmbeddingsBody(request: InferRequest, { prefixes, defaultName }: PromptSettings) {
  const names = textsOf(request, 'prompt_name')
  const input = textsOf(request, 'text')!.map((text, row) => {
    const name = names?.[row] || defaultName
    if (name && !Object.hasOwn(prefixes, name)) throw unknownPrompt(name, prefixes)
    return (prefixes[name] ?? '') + text
  })
  return { input, encoding_format: 'base64' }
}

/** The far side gives only the total of the tokens, which goes in the first row so that the rows add up to it. */
export function decodeEmbeddings(reply: Reply, rows: number, hasBatchAxis: boolean): FarResponse {
  if (totalLength(reply.chunks) > MOST_JSON_BYTES) throw new Error(`it has over ${MOST_JSON_BYTES} bytes of JSON`)
  const { json } = reply
  if (!isRecord(json) || !Array.isArray(json.data)) throw new Error(`it is no JSON object with a list 'data'`)
  if (json.data.length !== rows) throw new Error(`it has ${json.data.length} embeddings for ${rows} texts`)
  const byIndex = new Map(json.data.filter(isRecord).map(({ index, embedding }, at) => [index ?? at, embedding]))
  const vectors = Array.from({ length: rows }, (_, row) => toVector(byIndex.get(row), row))
  const { length } = vectors[0]!
  if (vectors.some((vector) => vector.length !== length)) throw new Error('its embeddings differ in length')

  const batch = hasBatchAxis ? [rows] : []
  const shape = [...batch, length / Float32Array.BYTES_PER_ELEMENT]
  const total = isRecord(json.usage) ? json.usage.prompt_tokens : undefined
  return {
    outputs: [
      { name: 'embedding', datatype: 'FP32', shape, bytes: Buffer.concat(vectors) },
      countOutput('num_input_tokens', total, [...batch, 1]),
    ],
  }
}

/** Some servers give numbers even where base64 is asked for. */
function toVector(embedding: unknown, row: number): Uint8Array {
  let bytes: Uint8Array | undefined
  if (typeof embedding === 'string') bytes = Buffer.from(embedding, 'base64')
  if (Array.isArray(embedding) && embedding.every((value) => typeof value === 'number')) {
    bytes = new Uint8Array(Float32Array.from(embedding).buffer)
  }
  if (bytes?.length && bytes.length % Float32Array.BYTES_PER_ELEMENT === 0) return bytes
  throw new Error(`it has no vector for text ${row}`)
}
