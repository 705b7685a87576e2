// What holds for a decoded request, whichever protocol brought it.
import assert from 'node:assert'
import * as protocol from '../../../packages/protocol/dist/index.js'
import type { InferRequest, InferResponse, OutgoingBody } from '../../../packages/protocol/dist/index.js'
import { countStrings, elementBytes, elementCount, isDataType, isShape } from '../../../packages/tensor/dist/index.js'
import { FrameReader, FrameWriter, type Frame } from '../../../packages/workers/dist/protocol/frames.js'
import { attempt, bytes, check, Refusal } from '../target.ts'

/** One digit and its comma can become a 64-bit number, and one byte of a varint too. */
export const MOST_EXPANSION = 8

const RESPONSE = protocol.grpcSchema().lookupType('inference.ModelInferResponse')
const STREAMED = protocol.grpcSchema().lookupType('inference.ModelStreamInferResponse')

/** Checks a request, and gives it and its echo in a form that can be compared. */
export function examine(request: InferRequest, wireBytes: number) {
  const inputs = request.inputs.map(({ parts, ...input }) => ({ ...input, bytes: Buffer.concat(parts) }))
  for (const { name, datatype, shape } of inputs) {
    check(typeof name === 'string' && isDataType(datatype) && isShape(shape))
    check(Number.isSafeInteger(elementCount(shape)))
  }
  const tensorBytes = inputs.reduce((sum, { bytes }) => sum + bytes.length, 0)
  check(tensorBytes <= MOST_EXPANSION * wireBytes + 4, 'the tensors are far larger than the request')
  checkFrameToWorker(request)

  // The runtime refuses the others, once it has copied them.
  const outputs = inputs.filter(({ datatype, shape, bytes, place }) => {
    const count = datatype === 'BYTES' ? countStrings(bytes) : bytes.length / elementBytes(datatype)
    return !place && count === elementCount(shape)
  })
  const { id, parameters } = request
  const echo = { id, modelName: 'echo', modelVersion: 1, parameters, outputs }
  return { ...request, inputs, isWhole: outputs.length === inputs.length, echoes: echoesOf(echo) }
}

export function incoming(body: OutgoingBody) {
  const jsonLength = Buffer.byteLength(body.json)
  return { chunks: [protocol.joinBody(body, jsonLength)], jsonLength }
}

/** The bytes of a response in each encoding, from all of which the tensors must come back. */
function echoesOf(echo: InferResponse): Buffer[] {
  const sent = echo.outputs.map((output) => bytes(output.bytes))
  const frame = protocol.encodeResponseMessage(echo)
  const message = RESPONSE.decode(frame.subarray(protocol.FRAME_HEADER_BYTES))
  assert.deepStrictEqual(RESPONSE.toObject(message, { arrays: true }).raw_output_contents, sent)

  const binary = incoming(protocol.encodeInferResponse(echo, true))
  const received = protocol.decodeInferResponse(binary).outputs.map((output) => bytes(output.bytes))
  assert.deepStrictEqual(received, sent)

  // JSON keeps no NaN's payload and no BOOL above 1, so it has to be stable only from the second time on.
  const json = attempt(() => protocol.encodeInferResponse(echo, false))
  if (!(json instanceof Refusal)) {
    const { outputs } = protocol.decodeInferResponse(incoming(json))
    assert.equal(protocol.encodeInferResponse({ ...echo, outputs }, false).json, json.json)
  }
  const error = protocol.encodeStreamError(echo.id, 'echo', echo.id, true)
  STREAMED.decode(error.subarray(protocol.FRAME_HEADER_BYTES))
  return [frame, ...binary.chunks, error]
}

/** Nothing that a client says can end a frame to a worker, or become another field of it. */
function checkFrameToWorker({ id, parameters, timeoutUs, sequence }: InferRequest): void {
  const frame = { kind: 1, words: [], detail: { id, parameters, timeoutUs, sequence } }
  const writer = new FrameWriter()
  const heard: Frame[] = []
  writer.add(frame)
  writer.drain((buffer, length) => new FrameReader().push(buffer, length, (one) => heard.push(one)))
  assert.equal(protocol.stringifyJson(heard), protocol.stringifyJson([frame]))
}
