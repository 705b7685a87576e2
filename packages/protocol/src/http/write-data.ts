// A tensor's binary form to its `data` array.
import { isUtf8 } from 'node:buffer'
import {
  decodeStrings,
  elementBytes,
  elementCount,
  invalidArgument,
  privateCopy,
  viewAs,
  type EncodedTensor,
} from '@consort/tensor'
import { stringifyNumber } from '../json/stringify.ts'
import { checkJsonType } from './read-data.ts'

/** The text of more could pass the longest string that V8 can make. */
export const MAX_ELEMENTS = 2 ** 24

/** The array is flat. FP32 is widened to a double first, so that any reader gets the exact value. */
export function writeData(subject: string, { datatype, shape, bytes }: EncodedTensor): string {
  checkJsonType(subject, datatype)
  if (elementCount(shape) > MAX_ELEMENTS) {
    throw invalidArgument(`${subject} has more than ${MAX_ELEMENTS} elements, too many for JSON; use binary data`)
  }
  if (datatype === 'BYTES') return writeStrings(subject, bytes)
  const array = viewAs(datatype, bytes.byteOffset % elementBytes(datatype) === 0 ? bytes : privateCopy([bytes]))
  if (datatype === 'BOOL') return JSON.stringify(Array.from(bytes, Boolean))
  if (array instanceof Float32Array || array instanceof Float64Array) return writeFloats(array)
  return `[${array.join(',')}]`
}

function writeFloats(array: Float32Array | Float64Array): string {
  const values = new Array<number>(array.length)
  let standard = true
  for (let index = 0; index < array.length; index++) {
    const value = (values[index] = array[index]!)
    if (!Number.isFinite(value) || Object.is(value, -0)) standard = false
  }
  return standard ? JSON.stringify(values) : `[${values.map(stringifyNumber).join(',')}]`
}

function writeStrings(subject: string, bytes: Uint8Array): string {
  const strings = decodeStrings(bytes).map((element, index) => {
    if (isUtf8(element)) return element.toString()
    throw invalidArgument(`element ${index} of ${subject} is not UTF-8, so it cannot travel as JSON; use binary data`)
  })
  return JSON.stringify(strings)
}
