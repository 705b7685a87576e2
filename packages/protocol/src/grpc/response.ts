// The one response type to a gRPC frame. Outputs always travel in raw_output_contents.
// It is written field by field, since going through the schema takes an object for each, and copies every output twice more.
import { copyBytes } from '@consort/tensor'
import type protobuf from 'protobufjs'
import { EXPLAIN } from '../explanation.ts'
import type { InferResponse, ResponseOutput } from '../infer.ts'
import { grpcSchema } from '../schema.ts'
import { allocateFrame, createWriter, encodeFrame, FRAME_HEADER_BYTES } from './frame.ts'
import { writeParameter } from './parameters.ts'
import { delimitedBytes, delimitedTag, openDelimited } from './wire.ts'

/** The fields of ModelInferResponse, of its InferOutputTensor, and of ModelStreamInferResponse. */
const RESPONSE = {
  modelName: delimitedTag(1),
  modelVersion: delimitedTag(2),
  id: delimitedTag(3),
  parameters: delimitedTag(4),
  outputs: delimitedTag(5),
  rawOutputContents: delimitedTag(6),
}
const OUTPUT = { name: delimitedTag(1), datatype: delimitedTag(2), shape: delimitedTag(3) }
const STREAMED = { inferResponse: delimitedTag(2) }

const FINAL = 'triton_final_response'
const MOST_KEPT_BYTES = 64 * 1024

/** The last writer, whose buffer serves again. */
let spare: protobuf.Writer | undefined
let streamed: protobuf.Type | undefined

export function encodeResponseMessage(response: InferResponse): Buffer {
  return toFrame(writeHead(response, undefined), response.outputs, false)
}

export function encodeStreamResponse(response: InferResponse, final: boolean): Buffer {
  return toFrame(writeHead(response, final), response.outputs, true)
}

/** As with Triton, the refusal of a request that never started names no model, and says nothing of being `final`. */
export function encodeStreamError(
  id: string,
  modelName: string,
  message: string,
  final: boolean | undefined,
  explain?: string,
): Buffer {
  streamed ??= grpcSchema().lookupType('inference.ModelStreamInferResponse')
  const parameters = { [FINAL]: { bool_param: final }, ...(explain && { [EXPLAIN]: { string_param: explain } }) }
  const started = final !== undefined && { model_name: modelName, parameters }
  // Clients take an empty message for a success.
  return encodeFrame(streamed, { error_message: message || 'the request failed', infer_response: { id, ...started } })
}

/** All of a ModelInferResponse but the bytes of its outputs. The next call overwrites it. */
function writeHead(response: InferResponse, final: boolean | undefined): Uint8Array {
  const { id, modelName, modelVersion, parameters, outputs } = response
  const writer = spare ?? createWriter()
  spare = undefined
  writer.uint32(RESPONSE.modelName).string(modelName).uint32(RESPONSE.modelVersion).string(String(modelVersion))
  if (id) writer.uint32(RESPONSE.id).string(id)
  for (const name in parameters) {
    if (final === undefined || name !== FINAL)
      writeParameter(writer.uint32(RESPONSE.parameters), name, parameters[name]!)
  }
  if (final !== undefined) writeParameter(writer.uint32(RESPONSE.parameters), FINAL, final)
  for (const { name, datatype, shape } of outputs) {
    writer.uint32(RESPONSE.outputs).fork().uint32(OUTPUT.name).string(name).uint32(OUTPUT.datatype).string(datatype)
    if (shape.length > 0) writer.uint32(OUTPUT.shape).int64s(shape as number[])
    writer.ldelim()
  }
  const head = writer.finish(true)
  if (head.length <= MOST_KEPT_BYTES) spare = writer.reset()
  return head
}

function toFrame(head: Uint8Array, outputs: readonly ResponseOutput[], isStreamed: boolean): Buffer {
  let byteLength = head.length
  for (const { bytes } of outputs) byteLength += delimitedBytes(bytes.length)
  const frame = allocateFrame(isStreamed ? delimitedBytes(byteLength) : byteLength)
  let offset = FRAME_HEADER_BYTES
  if (isStreamed) offset = openDelimited(frame, offset, STREAMED.inferResponse, byteLength)
  frame.set(head, offset)
  offset += head.length
  for (const { bytes } of outputs) {
    offset = openDelimited(frame, offset, RESPONSE.rawOutputContents, bytes.length)
    copyBytes(frame, offset, bytes)
    offset += bytes.length
  }
  return frame
}
