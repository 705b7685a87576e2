// A ModelInferRequest message to the one request type.
import { invalidArgument, toFailure, type Failure } from '@consort/tensor'
import type protobuf from 'protobufjs'
import type { InferRequest, RegionPlace, RequestInput } from '../infer.ts'
import { splitParameters } from '../parameters.ts'
import { grpcSchema, protobufjs } from '../schema.ts'
import { readPlace, readRequestedOutput } from '../shared-memory.ts'
import { checkDataType, checkShape, checkTensorCount, isEmpty } from '../values.ts'
import { filledFields, readContents, type ContentsMessage } from './contents.ts'
import { decodeMessage, fromLong, type Long } from './message.ts'
import { readParameters, type ParameterMessages } from './parameters.ts'
import { delimitedTag } from './wire.ts'

interface OutputMessage {
  readonly name: string
  readonly parameters: ParameterMessages
}

interface InputMessage extends OutputMessage {
  readonly datatype: string
  readonly shape: readonly Long[]
  readonly contents: ContentsMessage | null
}

export interface InferRequestMessage {
  readonly model_name: string
  readonly model_version: string
  readonly id: string
  readonly parameters: ParameterMessages
  readonly inputs: readonly InputMessage[]
  readonly outputs: readonly OutputMessage[]
  readonly raw_input_contents: readonly Uint8Array[]
}

export interface GrpcInferRequest extends InferRequest {
  /** Whether a final flag that comes without a response gets a message of its own. */
  readonly wantsEmptyFinal: boolean
}

/** A request whose form is wrong still has a name and an id, by which a stream refuses it. */
export type DecodedRequestMessage = Pick<InferRequestMessage, 'model_name' | 'model_version' | 'id'> &
  ({ readonly request: GrpcInferRequest } | { readonly request?: undefined; readonly failure: Failure })

const RAW_INPUT_CONTENTS = delimitedTag(7)
/** No model's name and no valid id is longer, and a refusal repeats them. */
const MAX_ECHOED_CHARACTERS = 4096
let requestType: protobuf.Type | undefined

/** Throws INVALID_ARG for bytes that are no ModelInferRequest. */
export function decodeRequestMessage(bytes: Buffer): DecodedRequestMessage {
  requestType ??= grpcSchema().lookupType('inference.ModelInferRequest')
  const message = decodeMessage<InferRequestMessage>(requestType, bytes)
  const cut = (text: string): string => text.slice(0, MAX_ECHOED_CHARACTERS)
  const [model_name, model_version, id] = [cut(message.model_name), cut(message.model_version), cut(message.id)]
  try {
    return { model_name, model_version, id, request: fromRequestMessage(message) }
  } catch (error) {
    return { model_name, model_version, id, failure: toFailure(error) }
  }
}

/** Whether no more than `limitBytes` of a ModelInferRequest need decoding, which its raw inputs do not. */
export function decodesWithin(bytes: Buffer, limitBytes: number): boolean {
  if (bytes.length <= limitBytes) return true
  const reader = protobufjs().Reader.create(bytes)
  let rawBytes = 0
  try {
    while (reader.pos < reader.len && reader.pos - rawBytes <= limitBytes) {
      const tag = reader.uint32()
      if (tag === RAW_INPUT_CONTENTS) rawBytes += reader.bytes().length
      else reader.skipType(tag & 7)
    }
  } catch {
    return false
  }
  return reader.pos - rawBytes <= limitBytes
}

/**
 * Checks the form of a request, and leaves its fit with the model to the runtime. Raw inputs are views of the
 * message. Throws INVALID_ARG.
 */
export function fromRequestMessage(message: InferRequestMessage): GrpcInferRequest {
  const { id, raw_input_contents: raw } = message
  checkTensorCount('inputs', message.inputs)
  checkTensorCount('outputs', message.outputs)
  const all = readParameters(message.parameters)
  // Triton's C++ client puts an unsigned id into the signed field.
  const signedId = message.parameters.sequence_id?.int64_param.toBigInt()
  if (signedId && signedId < 0) all.sequence_id = BigInt.asUintN(64, signedId)
  const { parameters, priority, timeoutUs, sequence, flag } = splitParameters(all, 'triton_enable_empty_final_response')
  const places = message.inputs.map(placeOf)
  // An input in shared memory has no raw entry.
  const carried = places.filter((place) => !place).length
  if (raw.length > 0 && raw.length !== carried) {
    throw invalidArgument(`raw_input_contents has ${raw.length} entries for ${carried} inputs`)
  }
  let next = 0
  const inputs = message.inputs.map((input, at) => readInput(input, places[at], places[at] ? undefined : raw[next++]))
  const outputs = message.outputs.map(({ name, parameters }) => readRequestedOutput(name, readParameters(parameters)))
  return { id, parameters, priority, timeoutUs, sequence, inputs, outputs, wantsEmptyFinal: flag }
}

function readInput(input: InputMessage, place: RegionPlace | undefined, raw: Uint8Array | undefined): RequestInput {
  const { name, contents } = input
  const subject = `input '${name}'`
  const datatype = checkDataType(subject, input.datatype)
  const shape = checkShape(subject, input.shape.map(fromLong))
  if (place) {
    if (filledFields(contents).length === 0) return { name, datatype, shape, parts: [], place }
    throw invalidArgument(`${subject} must not have contents, since it has a shared_memory_region`)
  }
  if (raw && filledFields(contents).length > 0) {
    throw invalidArgument(`${subject} must not have contents, since the request has raw_input_contents`)
  }
  return { name, datatype, shape, parts: [raw ?? readContents(subject, datatype, shape, contents)] }
}

function placeOf({ name, parameters }: InputMessage): RegionPlace | undefined {
  return isEmpty(parameters) ? undefined : readPlace(`input '${name}'`, readParameters(parameters))
}
