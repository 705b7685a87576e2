// What the infer_stream route answers, and the same from a server that has only generate_stream.
import { isUtf8 } from 'node:buffer'
import { decodeInferResponse, toInferResult } from '@consort/protocol'
import type { GenerateRequest, GenerateResult, InferRequest, InferResult } from '@consort/protocol'
import type { ModelMetadata, ParameterValue, RequestInput } from '@consort/protocol'
import { ConsortError, decodeTensor, elementCount, encodeTensor, formatShape, sameShape } from '@consort/tensor'
import { fromHalf, isHalf, toHalf, type Shape, type Tensor } from '@consort/tensor'
import { errorOfStatus, malformedResponse } from './errors.ts'

export const ERROR_EVENT = /^\s*\{\s*"error"/

export function toStreamResult(status: number, json: Buffer): InferResult {
  if (ERROR_EVENT.test(json.toString('latin1', 0, 32))) throw errorOfStatus(status, json.toString())
  try {
    return toInferResult(decodeInferResponse({ chunks: [json], jsonLength: undefined }))
  } catch (cause) {
    throw malformedResponse(cause)
  }
}

/** Throws UNSUPPORTED for whatever a flat object would lose. */
export function toGenerateRequest(request: InferRequest, metadata: ModelMetadata): GenerateRequest {
  const { id, parameters, priority, timeoutUs, sequence, inputs, outputs } = request
  if (priority > 0 || timeoutUs > 0 || sequence) throw cannotCarry('a priority, a timeout or a sequence')
  if (outputs.some(({ classification }) => classification > 0)) throw cannotCarry('classification')
  const unknown = outputs.find(({ name }) => !metadata.outputs.some((output) => output.name === name))
  if (unknown) throw cannotCarry(`'${unknown.name}', which is no output of the model`)
  const fields = inputs.map((input) => [input.name, toElements(input, metadata)] as const)
  return { id: id || undefined, parameters, ...Object.fromEntries(fields) }
}

function toElements(
  { name, datatype, shape, parts }: RequestInput,
  metadata: ModelMetadata,
): ArrayLike<ParameterValue> {
  const dims = metadata.inputs.find((input) => input.name === name)?.shape
  if (!dims) throw cannotCarry(`'${name}', which is no input of the model`)
  if (!sameShape(shape, inputShape(dims, elementCount(shape)))) {
    throw cannotCarry(`input '${name}' as ${datatype} ${formatShape(shape)}`)
  }
  const tensor = decodeTensor({ datatype, shape, bytes: Buffer.concat(parts) })
  if (isHalf(datatype)) return Array.from(tensor.data as Uint16Array, (bits) => fromHalf(datatype, bits))
  if (tensor.datatype !== 'BYTES') return datatype === 'BOOL' ? Array.from(parts[0]!, Boolean) : tensor.data
  if (!tensor.data.every((element) => isUtf8(element))) throw cannotCarry(`input '${name}', which is not UTF-8`)
  return tensor.data.map((element) => Buffer.from(element).toString())
}

/** Whether the number of an output's elements may leave its shape open. */
export function hasSeveralFreeAxes({ shape }: { readonly shape: Shape }): boolean {
  return shape.indexOf(-1) !== shape.lastIndexOf(-1)
}

/** `batches` is whether the model is known to have a batch axis. Throws UNSUPPORTED for an output of unknown shape. */
export function fromGenerateResult(
  flat: GenerateResult,
  request: InferRequest,
  metadata: ModelMetadata,
  batches: boolean,
): InferResult {
  const { model_name: modelName, model_version: version, ...fields } = flat
  const outputs: Record<string, Tensor> = {}
  for (const { name, datatype, shape } of metadata.outputs) {
    if (!Object.hasOwn(fields, name)) continue
    const elements = [fields[name]!].flat()
    if (request.outputs.length > 0 && !request.outputs.some((output) => output.name === name)) continue
    const numbers = datatype.startsWith('FP') ? elements.map(Number) : elements
    const data = isHalf(datatype) ? Uint16Array.from(elements, (each) => toHalf(datatype, Number(each))) : numbers
    const rows = batches && hasSeveralFreeAxes({ shape }) ? request.inputs[0]?.shape[0] : undefined
    const known = outputShape(name, rows === undefined ? shape : shape.with(0, rows), data.length)
    outputs[name] = decodeTensor(encodeTensor(`output '${name}'`, { datatype, shape: known, data }))
  }
  const taken = ['id', ...metadata.outputs.map(({ name }) => name)]
  const parameters = Object.entries(fields).filter(([name, value]) => !taken.includes(name) && !Array.isArray(value))
  return {
    id: request.id,
    modelName,
    modelVersion: Number(version) || 0,
    parameters: Object.fromEntries(parameters) as InferResult['parameters'],
    outputs,
  }
}

/** The generate routes' rule for an input: the last free axis takes the elements. */
function inputShape(dims: Shape, count: number): Shape {
  const fixed = dims.map(Math.abs)
  const last = dims.lastIndexOf(-1)
  return last === -1 ? fixed : fixed.with(last, Math.floor(count / elementCount(fixed)))
}

/** The one shape within `dims` that has `count` elements. Throws if there is none, or more than one. */
function outputShape(name: string, dims: Shape, count: number): Shape {
  const shape = inputShape(dims, count)
  const isOnlyFit = !hasSeveralFreeAxes({ shape: dims }) || shape[dims.lastIndexOf(-1)] === 1
  if (isOnlyFit && elementCount(shape) === count) return shape
  throw cannotCarry(
    `the shape of output '${name}', which has ${count} elements for ${formatShape(dims)}; generateStream gives them flat`,
  )
}

function cannotCarry(what: string): ConsortError {
  return new ConsortError(
    'UNSUPPORTED',
    `the server has no infer_stream route, and generate_stream cannot carry ${what}`,
  )
}
