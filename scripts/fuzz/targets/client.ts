// What the client reads from a server, which may be anybody's.
import assert from 'node:assert'
import * as protocol from '../../../packages/protocol/dist/index.js'
import { elementCount } from '../../../packages/tensor/dist/index.js'
import { regardless } from '../surroundings.ts'
import { attempt, bytes, Refusal, type Target } from '../target.ts'
import { infer, splitBody, TYPE_WORDS } from './http.ts'

const asResponse = (request: Buffer) =>
  request
    .toString('latin1')
    .replace('"outputs"', '"asked"')
    .replace('"inputs"', '"model_name":"m","model_version":"1","outputs"')

export const response: Target = {
  form: 'text',
  words: TYPE_WORDS,
  seeds: [
    ...infer.seeds
      .map(asResponse)
      .filter((text) => !text.includes('shared_memory'))
      .map((text) => Buffer.from(text, 'latin1')),
    bytes('{"model_name":"m","outputs":[{"name":"a","datatype":"INT16","shape":[1,1],"base64":"AQI="}]}'),
  ],
  run(input) {
    const { body, jsonLength } = splitBody(input)
    const result = regardless((cut) =>
      attempt(() => protocol.toInferResult(protocol.decodeInferResponse({ chunks: cut(body), jsonLength }))),
    )
    if (result instanceof Refusal) return false
    for (const { shape, data } of Object.values(result.outputs)) assert.equal(data.length, elementCount(shape))
    return true
  },
}

export const events: Target = {
  form: 'text',
  seeds: [
    bytes(': comment\r\ndata: {"model_name":"m",\ndata:"a":[1]}\r\n\r\n', ...protocol.encodeEvent('{"error":"no"}')),
  ],
  run(input) {
    const { results } = regardless((cut) => {
      const reader = new protocol.EventReader()
      const events = cut(input).flatMap((chunk) => (chunk.length > 0 ? reader.read(chunk) : []))
      const results = events.map((event) => attempt(() => protocol.decodeGenerateResponse(event)))
      return { results, isCut: reader.isInsideEvent }
    })
    return results.some((result) => !(result instanceof Refusal))
  },
}
