// Single values. protobufjs says whether one is valid and what it means; this file says why not.
import protobuf from 'protobufjs'
import textformat from 'protobufjs/ext/textformat.js'
import { enumHint, FILL_IN, numberHint, PLACEHOLDER } from './hints.ts'

/** A scalar type's name, or an enum. */
export type ScalarType = string | protobuf.Enum

const RANGES: Readonly<Record<string, string>> = {
  int32: '-2147483648 to 2147483647',
  uint32: '0 to 4294967295',
  int64: '-9223372036854775808 to 9223372036854775807',
  uint64: '0 to 18446744073709551615',
}

const holders = new Map<string, protobuf.Type>()

/** Parses a value alone, as the only field of a message, so that one bad value does not hide the next. */
export function readScalar(type: ScalarType, text: string): string | undefined {
  if (typeof type !== 'string') {
    // protobufjs lets any number stand for an enum.
    if (Object.hasOwn(type.values, text)) return text
    return Object.hasOwn(type.valuesById, text) ? type.valuesById[Number(text)] : undefined
  }
  let holder = holders.get(type)
  if (holder === undefined) {
    holder = new protobuf.Type('Holder').add(new protobuf.Field('value', 1, type))
    new protobuf.Root().add(holder)
    holders.set(type, holder)
  }
  try {
    return String((textformat.fromText(holder, `value: ${text}`) as unknown as { value: unknown }).value)
  } catch {
    return undefined
  }
}

/** The value as protobufjs would have it written. */
export function normalize(type: ScalarType, text: string): string {
  return type === 'bool' ? text.toLowerCase() : text
}

/** Ends a sentence that starts with the name of the field. */
export function explainScalar(type: ScalarType, text: string): string {
  return PLACEHOLDER.test(text) ? `is ${text}; ${FILL_IN}` : explainWritten(type, text)
}

function explainWritten(type: ScalarType, text: string): string {
  if (typeof type !== 'string') {
    const names = Object.keys(type.values).filter((name) => name !== 'TYPE_INVALID')
    return `must be one of ${names.join(', ')}, but is ${text}${enumHint(text, names)}`
  }
  const range = RANGES[type]
  if (range !== undefined) {
    const integer = /^(0x[\da-f]+|0[0-7]*|[1-9]\d*)$/i.test(type.startsWith('u') ? text : text.replace(/^-\s*/, ''))
    const cause = integer ? `Integer out of range (${text})` : `Expected integer, got: ${text}`
    return `must be a whole number from ${range}. ${cause}${numberHint(text)}`
  }
  if (type === 'bool') return `must be true or false, but is ${text}`
  if (type !== 'string') return `must be a number, but is ${text}`
  return /^["']/.test(text)
    ? `must be UTF-8 text with valid escapes (a backslash is written \\\\), but is ${text}`
    : `must be a string in straight quotes, but is ${text}`
}
