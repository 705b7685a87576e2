// A tensor's binary form to its `data` array.
import { isUtf8 } from 'node:buffer'
import { decodeStrings, elementBytes, elementCount, fromHalf, invalidArgument, isHalf } from '@consort/tensor'
import { privateCopy, viewAs, type EncodedTensor, type NumericType } from '@consort/tensor'
import { stringifyNumber } from '../json/stringify.ts'

/** The text of so many takes hundreds of megabytes. */
export const MAX_ELEMENTS = 2 ** 24
const PIECE_BYTES = 32 * 1024

/** Takes a text in pieces, so that a large one is never one string. */
export type Write = (piece: string) => void

export function toText(writeAll: (write: Write) => void): string {
  let text = ''
  writeAll((piece) => (text += piece))
  return text
}

/** Flat, and with no brackets. A float is widened to a double first, so that any reader gets the exact value. */
export function writeElements(subject: string, { datatype, shape, bytes }: EncodedTensor, write: Write): void {
  if (elementCount(shape) > MAX_ELEMENTS) {
    throw invalidArgument(`${subject} has more than ${MAX_ELEMENTS} elements, too many for JSON; use binary data`)
  }
  if (datatype === 'BYTES') {
    return decodeStrings(bytes).forEach((element, index) => {
      if (isUtf8(element)) return write((index > 0 ? ',' : '') + JSON.stringify(element.toString()))
      throw invalidArgument(`element ${index} of ${subject} is not UTF-8, so it cannot travel as JSON; use binary data`)
    })
  }
  for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
    write((at > 0 ? ',' : '') + joinNumbers(datatype, bytes.subarray(at, at + PIECE_BYTES)))
  }
}

function joinNumbers(datatype: NumericType, bytes: Uint8Array): string {
  if (datatype === 'BOOL') return Array.from(bytes, Boolean).join()
  const held = viewAs(datatype, bytes.byteOffset % elementBytes(datatype) === 0 ? bytes : privateCopy([bytes]))
  const array = isHalf(datatype) ? Float32Array.from(held as Uint16Array, (bits) => fromHalf(datatype, bits)) : held
  if (!(array instanceof Float32Array || array instanceof Float64Array)) return array.join()
  const values = new Array<number>(array.length)
  let standard = true
  for (let index = 0; index < array.length; index++) {
    const value = (values[index] = array[index]!)
    if (!Number.isFinite(value) || Object.is(value, -0)) standard = false
  }
  return standard ? JSON.stringify(values).slice(1, -1) : values.map(stringifyNumber).join()
}
