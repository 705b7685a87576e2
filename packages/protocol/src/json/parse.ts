// KServe's JSON goes past the standard in two ways: integers are exact to 64 bits, and NaN and the infinities are bare.
import { isUtf8 } from 'node:buffer'
import { getHeapStatistics } from 'node:v8'
import { invalidArgument } from '@consort/tensor'
import { lineAndColumn, REPLACEMENT_CHARACTER } from '../text.ts'
import { MAX_CONTAINERS, MAX_DEPTH, scanJson } from './scanner.ts'

const COMMA = 0x2c
/** A value may be an object or a key, and is held several times while an array grows. */
const MAX_VALUES = Math.floor(getHeapStatistics().heap_size_limit / 128)

/**
 * An integer of up to 64 bits that a double cannot hold becomes a bigint. Throws INVALID_ARG.
 * `JSON.parse` is several times faster than our scanner, so it goes first, and its answer stands if it lost nothing.
 */
export function parseJson(bytes: Buffer): unknown {
  const text = textOf(bytes)
  if (hasFewContainers(text)) {
    try {
      const value: unknown = JSON.parse(text)
      if (isExact(value, 0)) return value
    } catch {
      // The scanner either reads it or says where it is wrong.
    }
  }
  return scanJson(text)
}

/** As `parseJson`, but refuses an object that has a key twice, which only the scanner can see. */
export function parseJsonWithUniqueKeys(bytes: Buffer): unknown {
  return scanJson(textOf(bytes), true)
}

/** A body is UTF-8, and may start with a byte-order mark. */
function textOf(bytes: Buffer): string {
  checkValueCount(bytes)
  const text = bytes.toString('utf8', bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? 3 : 0)
  if (isUtf8(bytes)) return text
  throw invalidArgument(`the JSON is not valid UTF-8 at ${lineAndColumn(text, text.indexOf(REPLACEMENT_CHARACTER))}`)
}

/** A thread that runs out of heap while it parses aborts the whole process. Commas inside strings count too. */
function checkValueCount(bytes: Buffer): void {
  if (bytes.length < MAX_VALUES) return
  let count = 0
  for (let at = 0; at < bytes.length; at++) if (bytes[at] === COMMA) count++
  if (count <= MAX_VALUES) return
  throw invalidArgument(
    `the JSON has ${count} values, and Node's heap has room for ${MAX_VALUES}; send tensors as binary data`,
  )
}

/** `JSON.parse` has no limits of its own. Brackets inside strings count too, which at worst costs a scan. */
function hasFewContainers(text: string): boolean {
  if (text.length <= MAX_CONTAINERS) return true
  let count = 0
  for (const bracket of '[{') {
    for (let at = text.indexOf(bracket); at !== -1; at = text.indexOf(bracket, at + 1)) {
      if (++count > MAX_CONTAINERS) return false
    }
  }
  return true
}

/** False if the scanner might see it differently: it has a number that may be a rounded integer, or is too deep. */
function isExact(value: unknown, depth: number): boolean {
  if (typeof value === 'number') return Math.abs(value) <= Number.MAX_SAFE_INTEGER
  if (typeof value !== 'object' || value === null) return true
  if (depth === MAX_DEPTH) return false
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) {
      const member: unknown = value[index]
      // Passing a number on would box it.
      if (typeof member === 'number' ? Math.abs(member) > Number.MAX_SAFE_INTEGER : !isExact(member, depth + 1))
        return false
    }
    return true
  }
  for (const key in value) {
    if (!isExact((value as Record<string, unknown>)[key], depth + 1)) return false
  }
  return true
}
