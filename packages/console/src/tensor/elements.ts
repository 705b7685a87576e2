// A tensor's elements as bytes, and as the text that a person types and reads.
import type { DataType, NumericType, Shape } from '@consort/tensor'
import { cut } from '../format.ts'
import { BF16_FRACTION_BITS, FP16_FRACTION_BITS, fromHalf, toHalf } from './half.ts'

export type Bytes = Uint8Array<ArrayBuffer>
type Value = number | bigint

interface Codec {
  readonly size: number
  read(view: DataView, offset: number): Value
  write(view: DataView, offset: number, value: Value): void
}

function native(kind: `${'Int' | 'Uint'}${8 | 16 | 32}` | `Float${32 | 64}`, size: number): Codec {
  return {
    size,
    read: (view, offset) => view[`get${kind}`](offset, true),
    write: (view, offset, value) => view[`set${kind}`](offset, Number(value), true),
  }
}

function long(kind: 'BigInt64' | 'BigUint64'): Codec {
  return {
    size: 8,
    read: (view, offset) => view[`get${kind}`](offset, true),
    write: (view, offset, value) => view[`set${kind}`](offset, BigInt(value), true),
  }
}

function half(fractionBits: number): Codec {
  return {
    size: 2,
    read: (view, offset) => fromHalf(view.getUint16(offset, true), fractionBits),
    write: (view, offset, value) => view.setUint16(offset, toHalf(Number(value), fractionBits), true),
  }
}

const CODECS: Record<NumericType, Codec> = {
  BOOL: native('Uint8', 1),
  UINT8: native('Uint8', 1),
  UINT16: native('Uint16', 2),
  UINT32: native('Uint32', 4),
  UINT64: long('BigUint64'),
  INT8: native('Int8', 1),
  INT16: native('Int16', 2),
  INT32: native('Int32', 4),
  INT64: long('BigInt64'),
  FP16: half(FP16_FRACTION_BITS),
  BF16: half(BF16_FRACTION_BITS),
  FP32: native('Float32', 4),
  FP64: native('Float64', 8),
}

export const sizeOf = (datatype: NumericType): number => CODECS[datatype].size
export const countOf = (shape: Shape): number => shape.reduce((count, size) => count * size, 1)
export const isFloat = (datatype: DataType): boolean => /^(FP|BF)/.test(datatype)
/** JSON cannot carry these. */
export const isHalf = (datatype: DataType): boolean => datatype === 'FP16' || datatype === 'BF16'
const viewOf = (bytes: Bytes): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length)
const scratch = new DataView(new ArrayBuffer(8))

/** What the type makes of a value. */
function stored(datatype: NumericType, value: Value): Value {
  CODECS[datatype].write(scratch, 0, value)
  return CODECS[datatype].read(scratch, 0)
}

export function parseValue(datatype: NumericType, word: string): Value {
  const refuse = (expected: string) => new Error(`'${cut(word, 40)}' is not ${expected}`)
  if (datatype === 'BOOL') {
    if (!/^(true|false|0|1)$/i.test(word)) throw refuse('true or false')
    return /^(true|1)$/i.test(word) ? 1 : 0
  }
  if (isFloat(datatype)) {
    if (/^nan$/i.test(word)) return NaN
    if (/^[+-]?inf(inity)?$/i.test(word)) return word.startsWith('-') ? -Infinity : Infinity
    if (Number.isNaN(Number(word))) throw refuse('a number')
    if (!Number.isFinite(stored(datatype, Number(word)))) throw refuse(`in the range of ${datatype}`)
    return Number(word)
  }
  if (!/^[+-]?\d+$/.test(word)) throw refuse('a whole number')
  if (BigInt(stored(datatype, BigInt(word))) !== BigInt(word)) throw refuse(`in the range of ${datatype}`)
  return BigInt(word)
}

/** A float gets the fewest digits that still mean it alone. */
export function formatValue(datatype: NumericType, value: Value): string {
  if (datatype === 'BOOL') return String(value !== 0)
  if (Object.is(value, -0)) return '-0.0'
  if (typeof value === 'bigint' || !Number.isFinite(value) || Number.isSafeInteger(value)) return String(value)
  for (let digits = 1; digits < 10; digits++) {
    const short = Number(value.toPrecision(digits))
    if (stored(datatype, short) === stored(datatype, value)) return String(short)
  }
  return String(value)
}

export function packValues(datatype: NumericType, count: number, valueAt: (index: number) => Value): Bytes {
  const { size, write } = CODECS[datatype]
  const bytes = new Uint8Array(count * size)
  const view = viewOf(bytes)
  for (let index = 0; index < count; index++) write(view, index * size, valueAt(index))
  return bytes
}

/** The first `limit` of them. */
export function readValues(datatype: NumericType, bytes: Bytes, limit = Infinity): string[] {
  const { size, read } = CODECS[datatype]
  const view = viewOf(bytes)
  return Array.from({ length: Math.min(limit, bytes.length / size) }, (_, at) =>
    formatValue(datatype, read(view, at * size)),
  )
}

export function packStrings(strings: readonly Bytes[]): Bytes {
  const bytes = new Uint8Array(strings.reduce((sum, { length }) => sum + 4 + length, 0))
  let offset = 0
  for (const string of strings) {
    viewOf(bytes).setUint32(offset, string.length, true)
    bytes.set(string, offset + 4)
    offset += 4 + string.length
  }
  return bytes
}

/** The first `limit` of them: text where it is UTF-8, and bytes where it is not. */
export function readStrings(bytes: Bytes, limit = Infinity): (string | Bytes)[] {
  const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true })
  const strings: (string | Bytes)[] = []
  for (let offset = 0; offset < bytes.length && strings.length < limit;) {
    const string = bytes.subarray(offset + 4, offset + 4 + viewOf(bytes).getUint32(offset, true))
    offset += 4 + string.length
    try {
      strings.push(decoder.decode(string))
    } catch {
      strings.push(string)
    }
  }
  return strings
}

export const utf8 = (text: string): Bytes => new TextEncoder().encode(text)
