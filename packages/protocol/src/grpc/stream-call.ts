// The caller's side of ModelStreamInfer, with one request on the call.
import { invalidArgument } from '@consort/tensor'
import type { InferRequest, InferResponse, Parameters } from '../infer.ts'
import { joinParameters } from '../parameters.ts'
import { grpcSchema } from '../schema.ts'
import { checkDataType, checkOutputSize, checkShape, checkTensorCount } from '../values.ts'
import { encodeFrame } from './frame.ts'
import { decodeMessage, fromLong, type Long } from './message.ts'
import { readParameters, toParameterMessage, type ParameterMessages } from './parameters.ts'

interface StreamResponseMessage {
  readonly error_message: string
  readonly infer_response: {
    readonly parameters: ParameterMessages
    readonly outputs: readonly { readonly name: string; readonly datatype: string; readonly shape: readonly Long[] }[]
    readonly raw_output_contents: readonly Buffer[]
  } | null
}

export interface StreamResponse extends Pick<InferResponse, 'outputs' | 'parameters'> {
  /** Undefined for the refusal of a request that never started. */
  readonly final: boolean | undefined
  /** Empty if there is none. */
  readonly error: string
}

/** A frame. It asks for the final flag even where that comes without a response. */
export function encodeStreamRequest(model: string, version: number | undefined, request: InferRequest): Buffer {
  const parameters = { ...joinParameters(request), triton_enable_empty_final_response: true }
  return encodeFrame(grpcSchema().lookupType('inference.ModelInferRequest'), {
    model_name: model,
    model_version: String(version ?? ''),
    id: request.id,
    parameters: Object.fromEntries(Object.entries(parameters).map(([name, one]) => [name, toParameterMessage(one)])),
    inputs: request.inputs.map(({ name, datatype, shape }) => ({ name, datatype, shape })),
    outputs: request.outputs.map(({ name }) => ({ name })),
    raw_input_contents: request.inputs.map(({ parts }) => (parts.length === 1 ? parts[0] : Buffer.concat(parts))),
  })
}

/** Outputs are views of `bytes`. Throws INVALID_ARG. */
export function decodeStreamResponse(bytes: Buffer): StreamResponse {
  const type = grpcSchema().lookupType('inference.ModelStreamInferResponse')
  const { error_message: error, infer_response: response } = decodeMessage<StreamResponseMessage>(type, bytes)
  const { triton_final_response: flag, ...parameters } = readParameters(response?.parameters ?? {})
  const final = typeof flag === 'boolean' ? flag : undefined
  if (error || !response) return { outputs: [], parameters: undefined, final, error }

  const { outputs: heads, raw_output_contents: raw } = response
  checkTensorCount('outputs', heads)
  if (raw.length !== heads.length) {
    throw invalidArgument(`raw_output_contents has ${raw.length} entries for ${heads.length} outputs`)
  }
  const outputs = heads.map(({ name, datatype, shape }, at) => {
    const subject = `output '${name}'`
    const sizes = checkShape(subject, shape.map(fromLong))
    return checkOutputSize({ name, datatype: checkDataType(subject, datatype), shape: sizes, bytes: raw[at]! })
  })
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined)
  return { outputs, parameters: Object.fromEntries(given) as Parameters, final, error }
}
