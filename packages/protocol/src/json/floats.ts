// A JSON array of numbers straight from its bytes to FP32, with no string or value for each.
import { MAX_CONTAINERS } from './scanner.ts'

const OPEN = 0x5b
const CLOSE = 0x5d
const COMMA = 0x2c
const MINUS = 0x2d
const PLUS = 0x2b
const POINT = 0x2e
const ZERO = 0x30
const E = 0x65
const LOWER_CASE = 0x20

const MAX_NESTING = 100
const POWERS_OF_TEN = Float64Array.from({ length: 64 }, (_, power) => Number(`1e${power}`))
/** Each digit of a longer number adds a rounding, and with all of them its estimate is off by less than `DOUBT`. */
const LONGEST_NUMBER = 64
const DOUBT = 1e-13

/**
 * Fills `target` from `text`, which is one array, flat or nested. Gives false if that is not standard JSON of exactly
 * so many numbers. Each is what rounding its nearest double gives, as if it had been through `JSON.parse`.
 */
export function readFloats(text: Buffer, target: Float32Array): boolean {
  let at = 0
  let count = 0
  let depth = 0
  let arrays = 0
  while (count < target.length) {
    for (; text[at] === OPEN; at = skipSpace(text, at + 1)) {
      if (++depth > MAX_NESTING || ++arrays > MAX_CONTAINERS) return false
    }
    const end = depth === 0 ? -1 : readNumber(text, at, target, count++)
    if (end === -1) return false
    for (at = skipSpace(text, end); text[at] === CLOSE && depth > 0; at = skipSpace(text, at + 1)) depth--
    if (depth === 0) return at === text.length && count === target.length
    if (text[at] !== COMMA) return false
    at = skipSpace(text, at + 1)
  }
  return false
}

/** Gives where the number ends, or -1 if there is none. */
function readNumber(text: Buffer, start: number, target: Float32Array, index: number): number {
  const isNegative = text[start] === MINUS
  const first = isNegative ? start + 1 : start
  let at = first
  let digits = 0
  let power = 0
  for (; isDigit(text[at]!); at++) digits = digits * 10 + (text[at]! - ZERO)
  if (at === first || (text[first] === ZERO && at > first + 1)) return -1
  if (text[at] === POINT) {
    for (at++; isDigit(text[at]!); at++, power--) digits = digits * 10 + (text[at]! - ZERO)
    if (power === 0) return -1
  }
  if ((text[at]! | LOWER_CASE) === E) {
    const sign = text[++at]
    if (sign === MINUS || sign === PLUS) at++
    if (!isDigit(text[at]!)) return -1
    let exponent = 0
    for (; isDigit(text[at]!); at++) exponent = exponent * 10 + (text[at]! - ZERO)
    power += sign === MINUS ? -exponent : exponent
  }

  if (at - start <= LONGEST_NUMBER && Math.abs(power) < POWERS_OF_TEN.length) {
    const estimate = power < 0 ? digits / POWERS_OF_TEN[-power]! : digits * POWERS_OF_TEN[power]!
    // FP32 is so much coarser that the estimate settles it, unless that is next to halfway between two floats.
    if (Math.fround(estimate * (1 - DOUBT)) === Math.fround(estimate * (1 + DOUBT))) {
      target[index] = isNegative ? -estimate : estimate
      return at
    }
  }
  target[index] = Number(text.toString('latin1', start, at))
  return at
}

function isDigit(code: number): boolean {
  return code >= ZERO && code <= ZERO + 9
}

function skipSpace(text: Buffer, from: number): number {
  let at = from
  for (; at < text.length; at++) {
    const code = text[at]
    if (code !== 0x20 && code !== 0x0a && code !== 0x0d && code !== 0x09) break
  }
  return at
}
