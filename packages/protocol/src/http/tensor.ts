// One entry of a request's `inputs` or a response's `outputs`. The two have the same form.
import {
  ConsortError,
  DATA_TYPES,
  elementCount,
  formatShape,
  invalidArgument,
  isDataType,
  type DataType,
  type Shape,
} from '@consort/tensor'
import { checkCount, isRecord, mistyped } from '../values.ts'
import { contiguous, type BodyReader } from './body.ts'
import { readData, type Reserve } from './read-data.ts'
import { writeData } from './write-data.ts'

type Role = 'input' | 'output'
type Fields = Readonly<Record<string, unknown>>

interface WireTensor<Part> {
  readonly name: string
  readonly datatype: DataType
  readonly shape: Shape
  readonly parts: readonly Part[]
}

const NO_FIELDS: Fields = Object.freeze({})

/** Here and for every other optional field, null means absent: many generated clients send it. */
export function readParameters(owner: string, parameters: unknown): Fields {
  if (parameters === undefined || parameters === null) return NO_FIELDS
  if (!isRecord(parameters)) throw mistyped(`parameters of ${owner}`, 'an object', parameters)
  return parameters
}

/** What every entry has, that of a requested output too. */
export function readEntry(role: Role, entry: unknown, index: number) {
  if (!isRecord(entry)) throw mistyped(`${role}s[${index}]`, 'an object', entry)
  const { name } = entry
  if (typeof name !== 'string') throw mistyped(`${role}s[${index}].name`, 'a string', name)
  const subject = `${role} '${name}'`
  const parameters = readParameters(subject, entry.parameters)
  if (parameters.shared_memory_region !== undefined) {
    throw new ConsortError('UNSUPPORTED', `${subject} has a shared_memory_region, but shared memory is not supported`)
  }
  return { name, subject, parameters, fields: entry }
}

export function readTensors(role: Role, body: BodyReader, reserve?: Reserve): WireTensor<Buffer>[] {
  const list = role === 'input' ? 'inputs' : 'outputs'
  const entries = body.json[list]
  if (!Array.isArray(entries)) throw mistyped(list, 'an array', entries)
  const tensors = entries.map((entry, index) => {
    const { name, subject, parameters, fields } = readEntry(role, entry, index)
    const { datatype } = fields
    if (!isDataType(datatype)) throw mistyped(`datatype of ${subject}`, `one of ${DATA_TYPES.join(', ')}`, datatype)
    const shape = readShape(subject, fields.shape)
    const data = fields.data ?? undefined
    const size = parameters.binary_data_size ?? undefined
    if ((data === undefined) === (size === undefined)) {
      throw invalidArgument(`${subject} must have exactly one of data and parameters.binary_data_size`)
    }
    const parts =
      data === undefined
        ? body.tensor(subject, checkCount(`binary_data_size of ${subject}`, size))
        : [readData(subject, datatype, shape, data, reserve)]
    return { name, datatype, shape, parts }
  })
  body.finish()
  return tensors
}

function readShape(subject: string, shape: unknown): Shape {
  if (!Array.isArray(shape)) throw mistyped(`shape of ${subject}`, 'an array', shape)
  for (let axis = 0; axis < shape.length; axis++) {
    if (Number.isSafeInteger(shape[axis]) && shape[axis] >= 0) continue
    throw mistyped(`shape[${axis}] of ${subject}`, 'an integer from 0 to 2^53 - 1', shape[axis])
  }
  if (!Number.isSafeInteger(elementCount(shape))) {
    throw invalidArgument(`shape of ${subject} has too many elements: ${formatShape(shape.slice(0, 32))}`)
  }
  return shape
}

export function writeJsonTensor(role: Role, tensor: WireTensor<Uint8Array>): string {
  const { name, datatype, shape, parts } = tensor
  const data = writeData(`${role} '${name}'`, { datatype, shape, bytes: contiguous(parts) })
  return `{${writeHead(tensor)},"data":${data}}`
}

/** Adds the tensor's bytes to `binary`. */
export function writeBinaryTensor(tensor: WireTensor<Uint8Array>, binary: Uint8Array[]): string {
  let size = 0
  for (const part of tensor.parts) {
    size += part.length
    if (part.length > 0) binary.push(part)
  }
  return `{${writeHead(tensor)},"parameters":{"binary_data_size":${size}}}`
}

function writeHead({ name, datatype, shape }: WireTensor<Uint8Array>): string {
  return `"name":${JSON.stringify(name)},"datatype":"${datatype}","shape":${formatShape(shape)}`
}
