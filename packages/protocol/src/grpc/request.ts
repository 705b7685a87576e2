// A ModelInferRequest message to the one request type.
import { invalidArgument } from '@consort/tensor'
import type { InferRequest, RegionPlace, RequestInput } from '../infer.ts'
import { splitParameters } from '../parameters.ts'
import { readPlace, readRequestedOutput } from '../shared-memory.ts'
import { checkDataType, checkShape, checkTensorCount, isEmpty } from '../values.ts'
import { filledFields, readContents, type ContentsMessage } from './contents.ts'
import { fromLong, type Long } from './message.ts'
import { readParameters, type ParameterMessages } from './parameters.ts'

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
