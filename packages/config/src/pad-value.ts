// The element that an input is padded with, as bytes of the input's type.
import { ARRAY_TYPES, bytesOf, elementBytes, type DataType, type NumericType } from '@consort/tensor'
import type { PadMessage } from './message.ts'

/** A string says what is wrong, and ends a sentence that starts with the `pad`. */
export function padElement({ value, string_value: text }: PadMessage, datatype: DataType): Uint8Array | string {
  if (datatype === 'BYTES') {
    if (value !== undefined) return `has a 'value', but a TYPE_STRING input takes a 'string_value'`
    return text?.includes('\0') ? `has a NUL in its 'string_value'` : new TextEncoder().encode(text)
  }
  if (/^(FP|BF)/.test(datatype)) {
    if (text !== undefined) return `has a 'string_value', but a TYPE_${datatype} input takes a 'value'`
    return floatElement(Number(value ?? 0), datatype) ?? `has the 'value' ${value}, which TYPE_${datatype} cannot hold`
  }
  return integerElement(text ?? Number(value ?? 0), datatype)
}

function integerElement(written: number | string, datatype: NumericType): Uint8Array | string {
  const bits = BigInt(datatype === 'BOOL' ? 1 : 8 * elementBytes(datatype))
  const least = datatype.startsWith('INT') ? -(1n << (bits - 1n)) : 0n
  const most = least + (1n << bits) - 1n
  const isNumber = typeof written === 'number'
  if (isNumber && bits === 64n && Number.isInteger(written) && !Number.isSafeInteger(written)) {
    return `has a 'value' of 2^53 or more, which may have been rounded; write it in quotes, as 'string_value'`
  }
  const whole = (isNumber ? Number.isInteger(written) : /^-?\d+$/.test(written)) ? BigInt(written) : undefined
  if (whole === undefined || whole < least || whole > most) {
    const given = isNumber ? `'value' ${written}` : `'string_value' "${written}"`
    return `has the ${given}, but TYPE_${datatype} holds whole numbers from ${least} to ${most}`
  }
  const element = new ARRAY_TYPES[datatype](1)
  element[0] = bits === 64n ? whole : Number(whole)
  return bytesOf(element)
}

/** The bits of the exponent and of the fraction. */
const SHORT_FLOATS = { FP16: [5, 10], BF16: [8, 7] } as const

/** Rounds to the nearest, but gives undefined where that turns a number into zero or infinity. */
function floatElement(value: number, datatype: NumericType): Uint8Array | undefined {
  const element = new ARRAY_TYPES[datatype](1)
  if (datatype === 'FP16' || datatype === 'BF16') {
    const bits = shortFloatBits(value, SHORT_FLOATS[datatype])
    if (bits === undefined) return undefined
    element[0] = bits
  } else {
    element[0] = value
    if (element[0] !== value && [0, Infinity].includes(Math.abs(element[0]))) return undefined
  }
  return bytesOf(element)
}

function shortFloatBits(value: number, [exponentBits, fractionBits]: readonly [number, number]): number | undefined {
  const infinity = (2 ** exponentBits - 1) << fractionBits
  const sign = value < 0 || Object.is(value, -0) ? 0x8000 : 0
  const size = Math.abs(value)
  if (Number.isNaN(value)) return infinity | (1 << (fractionBits - 1))
  if (size === Infinity) return sign | infinity
  if (size === 0) return sign
  const leastExponent = 2 - 2 ** (exponentBits - 1)
  const exponent = Math.max(leastExponent, Math.floor(Math.log2(size)))
  const steps = size / 2 ** (exponent - fractionBits)
  const rounded = steps % 2 === 0.5 ? Math.floor(steps) : Math.round(steps)
  // The leading 1 of a normal number carries into the exponent, as does a fraction that rounds up past its end.
  const bits = (exponent - leastExponent) * 2 ** fractionBits + rounded
  return bits === 0 || bits >= infinity ? undefined : sign | bits
}
