// One entry of a request's `inputs` or a response's `outputs`. The two have the same form.
import { formatShape, invalidArgument, sameShape, type DataType, type Shape } from '@consort/tensor'
import type { RegionPlace } from '../infer.ts'
import { memoize } from '../memo.ts'
import { readPlace } from '../shared-memory.ts'
import { checkCount, checkDataType, checkShape, checkTensorCount, isRecord, mistyped } from '../values.ts'
import { contiguous, type BodyReader } from './body.ts'
import { readData, type Reserve } from './read-data.ts'
import { writeElements, type Write } from './write-data.ts'

type Role = 'input' | 'output'
type Fields = Readonly<Record<string, unknown>>

interface WireTensor<Part> {
  readonly name: string
  readonly datatype: DataType
  readonly shape: Shape
  readonly parts: readonly Part[]
  readonly place?: RegionPlace
}

const NO_FIELDS: Fields = Object.freeze({})
/** A multiple of three, so that only the last piece is padded. */
const BASE64_PIECE_BYTES = 48 * 1024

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
  return { name, subject, parameters, fields: entry }
}

export function readTensors(role: Role, body: BodyReader, reserve?: Reserve): WireTensor<Buffer>[] {
  const list = role === 'input' ? 'inputs' : 'outputs'
  const entries = body.json[list]
  if (!Array.isArray(entries)) throw mistyped(list, 'an array', entries)
  checkTensorCount(list, entries)
  const tensors = entries.map((entry, index) => {
    const { name, subject, parameters, fields } = readEntry(role, entry, index)
    const datatype = checkDataType(subject, fields.datatype)
    const shape = checkShape(subject, fields.shape)
    if (role === 'output' && typeof fields.base64 === 'string') {
      return { name, datatype, shape, parts: [Buffer.from(fields.base64, 'base64')] }
    }
    const data = fields.data ?? undefined
    const size = parameters.binary_data_size ?? undefined
    const place = role === 'input' ? readPlace(subject, parameters) : undefined
    if (Number(data !== undefined) + Number(size !== undefined) + Number(place !== undefined) !== 1) {
      const ways = 'data and parameters.binary_data_size, or else parameters.shared_memory_region'
      throw invalidArgument(`${subject} must have exactly one of ${ways}`)
    }
    if (place) return { name, datatype, shape, parts: [], place }
    const parts =
      data === undefined
        ? body.tensor(subject, checkCount(`binary_data_size of ${subject}`, size))
        : [readData(subject, datatype, shape, data, reserve)]
    return { name, datatype, shape, parts }
  })
  body.finish()
  return tensors
}

export function writeJsonTensor(role: Role, tensor: WireTensor<Uint8Array>, write: Write): void {
  const { name, datatype, shape, parts } = tensor
  write(`{${writeHead(tensor)},"data":[`)
  writeElements(`${role} '${name}'`, { datatype, shape, bytes: contiguous(parts) }, write)
  write(']}')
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

/** Binary data for an event, which can hold only text. */
export function writeBase64Tensor(tensor: WireTensor<Uint8Array>, write: Write): void {
  const bytes = contiguous(tensor.parts)
  write(`{${writeHead(tensor)},"base64":"`)
  for (let at = 0; at < bytes.length; at += BASE64_PIECE_BYTES) {
    write(Buffer.from(bytes.subarray(at, at + BASE64_PIECE_BYTES)).toString('base64'))
  }
  write('"}')
}

/** What was last written for a name, which is nearly always what is written next. */
const lastHead = memoize(() => ({ datatype: '', shape: [] as Shape, text: '' }))

export function writeHead({ name, datatype, shape }: WireTensor<Uint8Array>): string {
  const last = lastHead(name)
  if (last.datatype === datatype && sameShape(last.shape, shape)) return last.text
  last.datatype = datatype
  last.shape = [...shape]
  // Joined, since a sum of strings would be walked piece by piece each time that it is sent.
  return (last.text = [
    '"name":',
    JSON.stringify(name),
    ',"datatype":"',
    datatype,
    '","shape":',
    formatShape(shape),
  ].join(''))
}
