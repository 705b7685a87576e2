// An inference as users write it, the same for the embedding API and the client.
import {
  decodeTensor,
  encodeTensor,
  invalidArgument,
  type DataType,
  type Tensor,
  type TensorLike,
} from '@consort/tensor'
import type { InferRequest, InferResponse, Parameters, RequestedOutput } from './infer.ts'
import { checkCount, checkCustomParameter, checkSequenceId, isRecord, mistyped } from './values.ts'

export interface InferOptions {
  /** The model's highest loaded version by default. */
  readonly version?: number
  /** With neither this nor `classification`, all outputs come back. */
  readonly outputs?: readonly string[]
  /** Asks for these outputs too, each as its best so many classes: BYTES that read `score:index[:label]`. */
  readonly classification?: Readonly<Record<string, number>>
  /** Comes back in the result, and names the request in errors. */
  readonly id?: string
  /** Handed to the model, and to every step of an ensemble. */
  readonly parameters?: Parameters
  /** 1 is the highest. */
  readonly priority?: number
  /** How long the request may wait in a model's queue. */
  readonly timeoutUs?: number
  readonly sequence?: { readonly id: string | number | bigint; readonly start?: boolean; readonly end?: boolean }
  /** Aborting it drops the request's queued work. */
  readonly signal?: AbortSignal
}

export interface InferResult {
  /** Empty if the request had none. */
  id: string
  modelName: string
  modelVersion: number
  parameters: Parameters
  outputs: Record<string, Tensor>
}

/**
 * Checks what a user passed. The request may share the memory of the inputs' typed arrays.
 * `expectedType` gives the data type to assume for an input that states none.
 */
export function toInferRequest(
  inputs: Readonly<Record<string, TensorLike>>,
  options: InferOptions = {},
  expectedType?: (input: string) => DataType | undefined,
): InferRequest {
  const { id = '', parameters = {}, priority = 0, timeoutUs = 0, sequence } = options
  if (!isRecord(inputs)) throw mistyped('inputs', 'an object of tensors by name', inputs)
  if (typeof id !== 'string') throw mistyped('id', 'a string', id)
  if (!isRecord(parameters)) throw mistyped('parameters', 'an object', parameters)
  for (const name of Object.keys(parameters)) checkCustomParameter(name, parameters[name])
  return {
    id,
    parameters: { ...parameters },
    priority: checkCount('priority', priority),
    timeoutUs: checkCount('timeoutUs', timeoutUs),
    sequence: sequence && {
      id: checkSequenceId('sequence.id', sequence.id),
      start: Boolean(sequence.start),
      end: Boolean(sequence.end),
    },
    inputs: Object.keys(inputs).map((name) => {
      const { datatype, shape, bytes } = encodeTensor(`input '${name}'`, inputs[name]!, expectedType?.(name))
      return { name, datatype, shape, parts: [bytes] }
    }),
    outputs: requestedOutputs(options),
  }
}

function requestedOutputs({ outputs = [], classification = {} }: InferOptions): RequestedOutput[] {
  if (!Array.isArray(outputs) || !outputs.every((name) => typeof name === 'string')) {
    throw invalidArgument('outputs must be an array of names')
  }
  if (!isRecord(classification)) throw mistyped('classification', 'an object of counts by output name', classification)
  const names = [...outputs, ...Object.keys(classification).filter((name) => !outputs.includes(name))]
  return names.map((name) => ({
    name,
    classification: Object.hasOwn(classification, name)
      ? checkCount(`classification of output '${name}'`, classification[name])
      : 0,
  }))
}

/** Copies the outputs, so the response may be released afterwards. */
export function toInferResult({ id, modelName, modelVersion, parameters = {}, outputs }: InferResponse): InferResult {
  return {
    id,
    modelName,
    modelVersion,
    parameters,
    outputs: Object.fromEntries(outputs.map((output) => [output.name, decodeTensor(output)])),
  }
}
