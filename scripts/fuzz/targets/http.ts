import assert from 'node:assert'
import * as protocol from '../../../packages/protocol/dist/index.js'
import type { IncomingBody, InferRequest, Reserve } from '../../../packages/protocol/dist/index.js'
import { DATA_TYPES, encodeStrings, fitsDims, type DataType } from '../../../packages/tensor/dist/index.js'
import { regardless, type Cut } from '../surroundings.ts'
import { attempt, bytes, check, Refusal, type Target } from '../target.ts'
import { examine, incoming, MOST_EXPANSION } from './request.ts'

/** Stands in an input for the header that says where the JSON ends. */
const END_OF_JSON = '\n~\n'
export const TYPE_WORDS = DATA_TYPES.map((datatype) => `"${datatype}"`)

const input = (datatype: DataType, dims: number[]) => ({ name: datatype, datatype, dims })
const MODEL = {
  maxBatchSize: 4,
  inputs: [
    input('BYTES', [1]),
    input('INT64', [-1, 2]),
    input('FP32', [-1, -1]),
    input('BOOL', [2]),
    input('UINT8', [-1]),
  ],
}
const RAW_MODELS = MODEL.inputs.map((only, at) => ({ maxBatchSize: at % 2, inputs: [only] }))

/** Named after its type, as the inputs of the tests' echo model are. */
const tensor = (datatype: DataType, count: number, rest: string) =>
  `{"name":"${datatype}","datatype":"${datatype}","shape":[${count}],${rest}}`
const binary = (byteLength: number) => `"parameters":{"binary_data_size":${byteLength}}`
const MANY_FLOATS = Array.from({ length: 220 }, (_, at) => (at - 99) / 7e-9)

export function splitBody(input: Buffer): { body: Buffer; jsonLength: number | undefined } {
  const at = input.indexOf(END_OF_JSON)
  if (at === -1) return { body: input, jsonLength: undefined }
  return { body: bytes(input.subarray(0, at), input.subarray(at + END_OF_JSON.length)), jsonLength: at }
}

export const infer: Target = {
  form: 'text',
  words: [...TYPE_WORDS, '"timeout"', '"binary_data_output"', '"triton_x"', '"classification"', '"base64"'],
  seeds: [
    bytes(
      `{"id":"é","inputs":[${tensor('INT64', 2, '"data":[[1],[-9007199254740993]]')},${tensor('BOOL', 1, '"data":[true]')}]}`,
    ),
    bytes(
      `{"parameters":{"priority":1,"sequence_id":7,"sequence_start":true,"a":0.5,"b":"c"},`,
      `"inputs":[${tensor('BYTES', 2, '"data":["a","\\u20ac"]')},${tensor('FP64', 2, '"data":[NaN,-0.0]')}]}`,
    ),
    bytes(
      `{"inputs":[${tensor('FP16', 2, binary(4))},${tensor('INT8', 1, '"data":[-128]')},${tensor('BYTES', 2, binary(11))}],`,
      `"outputs":[{"name":"FP16_OUT","parameters":{"binary_data":true}},{"name":"INT8_OUT","parameters":{"classification":1}}]}`,
      END_OF_JSON,
      Buffer.of(0, 60, 0, 124),
      encodeStrings(['abc', '']),
    ),
    bytes(
      `{"inputs":[${tensor('UINT8', 4, '"parameters":{"shared_memory_region":"r","shared_memory_byte_size":4}')}]}`,
    ),
    // Long enough to be read straight from its bytes.
    bytes(`{"inputs":[${tensor('FP32', MANY_FLOATS.length, `"data":[${MANY_FLOATS.join(', ')}]`)}]}`),
  ],
  run(input) {
    const { body, jsonLength } = splitBody(input)
    const decode = (body: IncomingBody, reserve?: Reserve) => protocol.decodeInferRequest(body, MODEL, reserve)
    const request = decoded(input, (cut, reserve) => decode({ chunks: cut(body), jsonLength }, reserve))
    if (request instanceof Refusal) return false
    const inputs = request.inputs.filter(({ place }) => !place).map((input) => ({ ...input, parts: [input.bytes] }))
    const sent = incoming(protocol.encodeInferRequest({ ...request, inputs }, true))
    assert.deepStrictEqual(incoming(protocol.encodeInferRequest(decode(sent), true)), sent)
    return true
  },
}

export const raw: Target = {
  form: 'bytes',
  seeds: [bytes('ab'), Buffer.alloc(32, 7)],
  run: (input) =>
    RAW_MODELS.map((model) =>
      fits(
        model,
        decoded(input, (cut) => protocol.decodeInferRequest({ chunks: cut(input), jsonLength: 0 }, model)),
      ),
    ).filter(Boolean).length > 2,
}

export const generate: Target = {
  form: 'text',
  words: [...TYPE_WORDS, '"parameters"', '"id"'],
  seeds: [
    bytes('{"id":"a","BYTES":"text","stream":false,"parameters":{"INT64":[1,9223372036854775807],"top_p":0.9}}'),
    bytes('{"FP32":[0.5,-Infinity,3e2],"BOOL":[true,false],"UINT8":255,"stop":null}'),
  ],
  run: (input) =>
    fits(
      MODEL,
      decoded(input, (cut, reserve) => protocol.decodeGenerateRequest(cut(input), MODEL, reserve)),
    ),
}

function decoded(input: Buffer, decode: (cut: Cut, reserve: Reserve) => InferRequest) {
  const reserve: Reserve = (_subject, byteLength) => check(byteLength <= MOST_EXPANSION * input.length)
  return regardless((cut) => {
    const request = attempt(() => decode(cut, reserve))
    return request instanceof Refusal ? request : examine(request, input.length)
  })
}

/** Shapes that the server has worked out itself must fit both the model and the data. */
function fits(model: typeof MODEL, request: ReturnType<typeof decoded>): boolean {
  if (request instanceof Refusal) return false
  check(request.isWhole)
  for (const { name, shape } of request.inputs) {
    check(fitsDims(shape, model.inputs.find((input) => input.name === name)!.dims, Math.sign(model.maxBatchSize)))
  }
  return true
}
