// A tensor's elements as plain values to its binary form.
import {
  ARRAY_TYPES,
  elementBytes,
  invalidArgument,
  isHalf,
  toHalf,
  type DataType,
  type HalfType,
  type NumericArray,
  type NumericType,
} from '@consort/tensor'
import { describe } from './values.ts'

const SIGN_BIT = 0x8000

/** Throws INVALID_ARG for an element that the data type cannot hold. */
export function packElements(subject: string, datatype: NumericType, elements: readonly unknown[]): Buffer {
  // From Node's pool when small, which is aligned for any element and far cheaper than an ArrayBuffer of its own.
  const bytes = Buffer.allocUnsafe(elements.length * elementBytes(datatype))
  const array = new ARRAY_TYPES[datatype](bytes.buffer, bytes.byteOffset, elements.length)
  const misfit = fillerOf(datatype)(array, elements)
  if (misfit !== undefined) throw cannotHold(subject, datatype, elements, misfit)
  return bytes
}

export function cannotHold(subject: string, datatype: DataType, elements: readonly unknown[], index: number): Error {
  return invalidArgument(
    `${subject} is ${datatype}, which cannot hold element ${index} of its data: ${describe(elements[index])}`,
  )
}

/** Returns the index of the first element that does not fit. One loop for each kind keeps each of them fast. */
type Filler = (array: NumericArray, elements: readonly unknown[]) => number | undefined

function fillerOf(datatype: NumericType): Filler {
  if (datatype === 'FP32' || datatype === 'FP64') return fillFloats
  if (isHalf(datatype)) return (array, elements) => fillHalves(datatype, array, elements)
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

/** FP16 ends at 65,504, so a number that would become infinite is a likely mistake, and is refused. */
function fillHalves(datatype: HalfType, array: NumericArray, elements: readonly unknown[]): number | undefined {
  const infinity = toHalf(datatype, Infinity)
  for (let index = 0; index < elements.length; index++) {
    const element = elements[index]
    if (typeof element !== 'number' && typeof element !== 'bigint') return index
    const value = Number(element)
    const bits = (array[index] = toHalf(datatype, value))
    if ((bits & ~SIGN_BIT) === infinity && Number.isFinite(value)) return index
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
