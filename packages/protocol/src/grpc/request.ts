// A ModelInferRequest message to the one request type.
import { invalidArgument } from '@consort/tensor'
import type { InferRequest, RequestedOutput, RequestInput } from '../infer.ts'
import { splitParameters } from '../parameters.ts'
import { checkCount, checkDataType, checkShape, refuseSharedMemory } from '../values.ts'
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
 * message. Throws INVALID_ARG, or UNSUPPORTED for shared memory.
 */
export function fromRequestMessage(message: InferRequestMessage): GrpcInferRequest {
  const { id, raw_input_contents: raw } = message
  const all = readParameters(message.parameters)
  // Triton's C++ client puts an unsigned id into the signed field.
  const signedId = message.parameters.sequence_id?.int64_param.toBigInt()
  if (signedId && signedId < 0) all.sequence_id = BigInt.asUintN(64, signedId)
  const { parameters, priority, timeoutUs, sequence, flag } = splitParameters(all, 'triton_enable_empty_final_response')
  // First, since such an input has no raw entry, and the count of those would be the wrong thing to complain of.
  for (const { name, parameters } of message.inputs) refuseSharedMemory(`input '${name}'`, parameters)
  if (raw.length > 0 && raw.length !== message.inputs.length) {
    throw invalidArgument(`raw_input_contents has ${raw.length} entries for ${message.inputs.length} inputs`)
  }
  const inputs = message.inputs.map((input, index) => readInput(input, raw[index]))
  const outputs = message.outputs.map(readOutput)
  return { id, parameters, priority, timeoutUs, sequence, inputs, outputs, wantsEmptyFinal: flag }
}

function readInput(input: InputMessage, raw: Uint8Array | undefined): RequestInput {
  const { name, contents } = input
  const subject = `input '${name}'`
  const datatype = checkDataType(subject, input.datatype)
  const shape = checkShape(subject, input.shape.map(fromLong))
  if (raw && filledFields(contents).length > 0) {
    throw invalidArgument(`${subject} must not have contents, since the request has raw_input_contents`)
  }
  return { name, datatype, shape, parts: [raw ?? readContents(subject, datatype, shape, contents)] }
}

function readOutput({ name, parameters }: OutputMessage): RequestedOutput {
  const subject = `output '${name}'`
  refuseSharedMemory(subject, parameters)
  const { classification = 0 } = readParameters(parameters)
  return { name, classification: checkCount(`classification of ${subject}`, classification) }
}
