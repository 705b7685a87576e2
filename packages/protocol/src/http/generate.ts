// The generate routes' flat objects, which leave data types and shapes to the model's config.
import {
  elementCount,
  formatShape,
  invalidArgument,
  type DataType,
  type EncodedTensor,
  type Shape,
} from '@consort/tensor'
import type { InferRequest, InferResponse, ParameterValue, RequestInput } from '../infer.ts'
import { parseJson, parseJsonWithUniqueKeys } from '../json/parse.ts'
import { stringifyJson } from '../json/stringify.ts'
import { isParameterValue, isRecord, mistyped } from '../values.ts'
import { contiguous } from './body.ts'
import type { RawTarget } from './raw.ts'
import { readData, type Reserve } from './read-data.ts'
import { writeElements, type Write } from './write-data.ts'

/** One element, or a flat array or typed array of them. */
export type GenerateValue = ParameterValue | ArrayLike<ParameterValue>

/** Inputs and parameters by name. Only the key `parameters` may hold an object, of more of the same. */
export type GenerateRequest = Readonly<
  Record<string, GenerateValue | Readonly<Record<string, GenerateValue | undefined>> | undefined>
>

/** Also has the `id`, if there was one, and the response's parameters and outputs by name. */
export interface GenerateResult {
  model_name: string
  model_version: string
  [name: string]: ParameterValue | ParameterValue[]
}

const SCALAR = 'a string, a number, true or false'

/** No parameter's name is reserved here. Throws INVALID_ARG. */
export function decodeGenerateRequest(chunks: readonly Buffer[], model: RawTarget, reserve?: Reserve): InferRequest {
  const inputs: RequestInput[] = []
  const custom: [string, ParameterValue][] = []
  const body = parseJsonWithUniqueKeys(contiguous(chunks))
  if (!isRecord(body)) throw mistyped('the body', 'a JSON object', body)
  const inputOf = (key: string) => model.inputs.find(({ name }) => name === key)
  const id = inputOf('id') ? '' : (body.id ?? '')
  if (typeof id !== 'string') throw mistyped('id', 'a string', id)

  for (const [key, value] of fieldsOf(body)) {
    const input = inputOf(key)
    if (input) inputs.push(readInput(input, model.maxBatchSize > 0, value, reserve))
    else if (isParameterValue(value)) custom.push([key, value])
    else throw mistyped(`parameter '${key}' (the model has no input of that name)`, SCALAR, value)
  }
  const parameters = Object.fromEntries(custom)
  return { id, parameters, priority: 0, timeoutUs: 0, sequence: undefined, inputs, outputs: [] }
}

/** With those of `parameters` among them. Null means absent, as it does in an infer request. */
function fieldsOf(body: Readonly<Record<string, unknown>>): Map<string, unknown> {
  const fields = new Map<string, unknown>()
  const add = (key: string, value: unknown): void => {
    if (value === null || value === undefined) return
    if (fields.has(key)) throw invalidArgument(`key '${key}' is given twice: in 'parameters', and beside it`)
    fields.set(key, value)
  }
  for (const [key, value] of Object.entries(body)) {
    if (key === 'parameters' && isRecord(value)) for (const entry of Object.entries(value)) add(...entry)
    else add(key, value)
  }
  return fields
}

function readInput(
  { name, datatype, dims }: { name: string; datatype: DataType; dims: Shape },
  batches: boolean,
  value: unknown,
  reserve: Reserve | undefined,
): RequestInput {
  const subject = `input '${name}'`
  const elements: unknown[] = Array.isArray(value) ? value : [value]
  if (elements.some(Array.isArray)) throw invalidArgument(`${subject} must be one value or a flat array, not nested`)
  const shape = shapeFor(subject, batches ? [-1, ...dims] : dims, elements.length)
  return { name, datatype, shape, parts: [readData(subject, datatype, shape, elements, reserve)] }
}

/** The last variable axis takes what the fixed ones leave, and any other is 1. */
function shapeFor(subject: string, dims: Shape, count: number): Shape {
  const last = dims.lastIndexOf(-1)
  const left = count / elementCount(dims.filter((size) => size !== -1))
  if (last === -1 ? left !== 1 : !Number.isInteger(left)) {
    throw invalidArgument(`${subject} has ${count} elements, which do not fit its shape ${formatShape(dims)}`)
  }
  return dims.map((size, axis) => (axis === last ? left : size === -1 ? 1 : size))
}

/** One line of JSON. Throws INVALID_ARG for an output that JSON cannot carry. */
export function writeGenerateResponse(response: InferResponse, write: Write): void {
  const { id, modelName, modelVersion, parameters, outputs } = response
  // Of several with one name, the last stands.
  const fields = new Map<string, string | EncodedTensor>()
  for (const name in parameters) fields.set(name, stringifyJson(parameters[name]))
  if (id !== '') fields.set('id', JSON.stringify(id))
  fields.set('model_name', JSON.stringify(modelName)).set('model_version', `"${modelVersion}"`)
  for (const output of outputs) fields.set(output.name, output)
  let separator = '{'
  for (const [name, value] of fields) {
    const isArray = typeof value !== 'string' && elementCount(value.shape) !== 1
    write(`${separator}${JSON.stringify(name)}:${isArray ? '[' : ''}`)
    if (typeof value === 'string') write(value)
    else writeElements(`output '${name}'`, value, write)
    if (isArray) write(']')
    separator = ','
  }
  write('}')
}

/** Leaves to the server all that JSON can spell. Throws INVALID_ARG. */
export function encodeGenerateRequest(request: GenerateRequest): string {
  if (!isRecord(request)) throw mistyped('the request', 'an object of inputs and parameters by name', request)
  const plain = (fields: object, isOuter: boolean): object =>
    Object.fromEntries(
      Object.entries(fields).map(([key, value]: [string, unknown]) => {
        if (value === undefined || value === null || isParameterValue(value)) return [key, value ?? undefined]
        if (isOuter && key === 'parameters' && isRecord(value)) return [key, plain(value, false)]
        const elements = Array.isArray(value) || ArrayBuffer.isView(value) ? Array.from(value as unknown[]) : undefined
        if (elements?.every(isParameterValue)) return [key, elements]
        throw invalidArgument(`'${key}' must be ${SCALAR}, or a flat array of them`)
      }),
    )
  return stringifyJson(plain(request, true))
}

/** Gives the message of an error, which names no model, as a string. Throws INVALID_ARG. */
export function decodeGenerateResponse(bytes: Buffer): GenerateResult | string {
  const json = parseJson(bytes)
  if (!isRecord(json)) throw mistyped('the response', 'a JSON object', json)
  if (json.model_name !== undefined) return json as GenerateResult
  if (typeof json.error === 'string') return json.error
  throw mistyped('model_name', 'a string', undefined)
}
