// A tensor's `data` array to its binary form.
import {
  ARRAY_TYPES,
  elementBytes,
  elementCount,
  encodeStrings,
  formatShape,
  invalidArgument,
  type DataType,
  type NumericArray,
  type NumericType,
  type Shape,
} from '@consort/tensor'
import { describe, mistyped } from '../values.ts'

/** Is told the size of a tensor that is about to be allocated, and throws to refuse it. */
export type Reserve = (subject: string, byteLength: number) => void

const LONE_SURROGATE = /\p{Surrogate}/u
const LENGTH_PREFIX_BYTES = 4

/** FP16 and BF16 have no agreed spelling in JSON. */
export function checkJsonType(subject: string, datatype: DataType): void {
  if (datatype !== 'FP16' && datatype !== 'BF16') return
  throw invalidArgument(`${subject} is ${datatype}, which cannot travel as JSON; use binary data`)
}

/** Only the count of nested data has to fit the shape, and nothing is allocated for a shape that it does not fit. */
export function readData(subject: string, datatype: DataType, shape: Shape, data: unknown, reserve?: Reserve): Buffer {
  checkJsonType(subject, datatype)
  if (!Array.isArray(data)) throw mistyped(`data of ${subject}`, 'an array', data)
  const elements = data.some(Array.isArray) ? flatten(data, []) : data
  if (elements.length !== elementCount(shape)) {
    throw invalidArgument(
      `data of ${subject} has ${elements.length} elements, but its shape ${formatShape(shape)} holds ${elementCount(shape)}`,
    )
  }
  if (datatype === 'BYTES') return readStrings(subject, elements, reserve)
  reserve?.(subject, elements.length * elementBytes(datatype))
  // From Node's pool when small, which is aligned for any element and far cheaper than an ArrayBuffer of its own.
  const bytes = Buffer.allocUnsafe(elements.length * elementBytes(datatype))
  const array = new ARRAY_TYPES[datatype](bytes.buffer, bytes.byteOffset, elements.length)
  const misfit = fillerOf(datatype)(array, elements)
  if (misfit !== undefined) throw cannotHold(subject, datatype, elements, misfit)
  return bytes
}

/** Several times faster than `flat`. The parser has bounded the depth. */
function flatten(nested: readonly unknown[], flat: unknown[]): unknown[] {
  for (const member of nested) {
    if (Array.isArray(member)) flatten(member, flat)
    else flat.push(member)
  }
  return flat
}

function cannotHold(subject: string, datatype: DataType, elements: readonly unknown[], index: number): Error {
  return invalidArgument(
    `${subject} is ${datatype}, which cannot hold element ${index} of its data: ${describe(elements[index])}`,
  )
}

function readStrings(subject: string, elements: readonly unknown[], reserve: Reserve | undefined): Buffer {
  let byteLength = 0
  elements.forEach((element, index) => {
    if (typeof element !== 'string' || LONE_SURROGATE.test(element)) throw cannotHold(subject, 'BYTES', elements, index)
    byteLength += LENGTH_PREFIX_BYTES + Buffer.byteLength(element)
  })
  reserve?.(subject, byteLength)
  return encodeStrings(elements as string[])
}

/** Returns the index of the first element that does not fit. One loop for each kind keeps each of them fast. */
type Filler = (array: NumericArray, elements: readonly unknown[]) => number | undefined

function fillerOf(datatype: NumericType): Filler {
  if (datatype === 'FP32' || datatype === 'FP64') return fillFloats
  if (datatype === 'INT64' || datatype === 'UINT64') return fillBigIntegers
  return datatype === 'BOOL' ? fillBooleans : fillIntegers
}

const fillFloats: Filler = (array, elements) => {
  for (let index = 0; index < elements.length; index++) {
    const element = elements[index]
    if (typeof element !== 'number' && typeof element !== 'bigint') return index
    array[index] = Number(element)
  }
}

const fillIntegers: Filler = (array, elements) => {
  for (let index = 0; index < elements.length; index++) {
    const element = elements[index]
    if (typeof element !== 'number') return index
    array[index] = element
    // One that reads back changed has wrapped or been cut.
    if (array[index] !== element) return index
  }
}

const fillBigIntegers: Filler = (array, elements) => {
  for (let index = 0; index < elements.length; index++) {
    const element = elements[index]
    if (typeof element !== 'bigint' && !Number.isSafeInteger(element)) return index
    const value = BigInt(element as number | bigint)
    array[index] = value
    if (array[index] !== value) return index
  }
}

const fillBooleans: Filler = (array, elements) => {
  for (let index = 0; index < elements.length; index++) {
    const element = elements[index]
    if (typeof element !== 'boolean') return index
    array[index] = Number(element)
  }
}
