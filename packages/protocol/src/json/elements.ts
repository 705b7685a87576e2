// A JSON array of a tensor's elements straight from its bytes to their binary form, with no string or array of them all.
import { copyBytes, elementBytes, type NumericType } from '@consort/tensor'
import { packElements } from '../elements.ts'
import { MAX_CONTAINERS, scanJson } from './scanner.ts'

const OPEN = 0x5b
const CLOSE = 0x5d
const COMMA = 0x2c
const MINUS = 0x2d
const PLUS = 0x2b
const POINT = 0x2e
const ZERO = 0x30
const SPACE = 0x20
const E = 0x65
const LOWER_CASE = 0x20

const MAX_NESTING = 100
const BATCH_ELEMENTS = 1024
/** A double holds every integer of so many digits. */
const EXACT_DIGITS = 15
const POWERS_OF_TEN = Float64Array.from({ length: 64 }, (_, power) => Number(`1e${power}`))
/** Each digit of a longer number adds a rounding, and with all of them its estimate is off by less than `DOUBT`. */
const LONGEST_NUMBER = 64
const DOUBT = 1e-13

/**
 * Reads `text`, which is one array, flat or nested, and gives what `parseJson` and `packElements` would. Gives nothing, or
 * throws, unless it has exactly `count` elements that the data type can hold.
 */
export function readElements(text: Buffer, datatype: NumericType, count: number): Buffer | undefined {
  const packed = Buffer.allocUnsafe(count * elementBytes(datatype))
  let batch: unknown[] = []
  let at = 0
  let depth = 0
  let arrays = 0
  for (let read = 1; read <= count; read++) {
    for (; text[at] === OPEN; at = skipSpace(text, at + 1)) {
      if (++depth > MAX_NESTING || ++arrays > MAX_CONTAINERS) return undefined
    }
    const end = readNumber(text, at, datatype === 'FP32', batch) ?? readOther(text, at, batch)
    if (batch.length === BATCH_ELEMENTS || read === count) {
      copyBytes(packed, (read - batch.length) * elementBytes(datatype), packElements('', datatype, batch))
      batch = []
    }
    for (at = skipSpace(text, end); text[at] === CLOSE && depth > 0; at = skipSpace(text, at + 1)) depth--
    if (depth === 0) return at === text.length && read === count ? packed : undefined
    if (text[at] !== COMMA) return undefined
    at = skipSpace(text, at + 1)
  }
  return undefined
}

/** Adds an ordinary number to `values`, and gives where it ends. */
function readNumber(text: Buffer, start: number, isFp32: boolean, values: unknown[]): number | undefined {
  const sign = text[start] === MINUS ? -1 : 1
  const first = sign < 0 ? start + 1 : start
  let at = first
  let digits = 0
  let power = 0
  for (; isDigit(text[at]!); at++) digits = digits * 10 + (text[at]! - ZERO)
  if (at === first || (text[first] === ZERO && at > first + 1)) return undefined
  if (text[at] !== POINT && (text[at]! | LOWER_CASE) !== E) {
    if (at - first > EXACT_DIGITS) return undefined
    values.push(sign * digits)
    return at
  }
  if (text[at] === POINT) {
    for (at++; isDigit(text[at]!); at++, power--) digits = digits * 10 + (text[at]! - ZERO)
    if (power === 0) return undefined
  }
  if ((text[at]! | LOWER_CASE) === E) {
    const exponentSign = text[++at]
    if (exponentSign === MINUS || exponentSign === PLUS) at++
    if (!isDigit(text[at]!)) return undefined
    let exponent = 0
    for (; isDigit(text[at]!); at++) exponent = exponent * 10 + (text[at]! - ZERO)
    power += exponentSign === MINUS ? -exponent : exponent
  }

  if (isFp32 && at - start <= LONGEST_NUMBER && Math.abs(power) < POWERS_OF_TEN.length) {
    const estimate = power < 0 ? digits / POWERS_OF_TEN[-power]! : digits * POWERS_OF_TEN[power]!
    // FP32 is so much coarser that the estimate settles it, unless that is next to halfway between two floats.
    if (Math.fround(estimate * (1 - DOUBT)) === Math.fround(estimate * (1 + DOUBT))) {
      values.push(sign * estimate)
      return at
    }
  }
  values.push(Number(text.toString('latin1', start, at)))
  return at
}

/** The same for a word or a long integer. */
function readOther(text: Buffer, start: number, values: unknown[]): number {
  let end = start
  while (text[end]! > SPACE && text[end] !== COMMA && text[end] !== CLOSE) end++
  values.push(scanJson(text.toString('latin1', start, end)))
  return end
}

function isDigit(code: number): boolean {
  return code >= ZERO && code <= ZERO + 9
}

function skipSpace(text: Buffer, from: number): number {
  let at = from
  for (; at < text.length; at++) {
    const code = text[at]
    if (code !== SPACE && code !== 0x0a && code !== 0x0d && code !== 0x09) break
  }
  return at
}
