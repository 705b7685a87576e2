// FP16 and BF16, which tensors hold as raw bits.

export type HalfType = 'FP16' | 'BF16'

const LAYOUTS = { FP16: { fractionBits: 10, bias: 15 }, BF16: { fractionBits: 7, bias: 127 } }
const SIGN = 0x8000

export function isHalf(datatype: string | undefined): datatype is HalfType {
  return datatype === 'FP16' || datatype === 'BF16'
}

export function fromHalf(datatype: HalfType, bits: number): number {
  const { fractionBits, bias } = LAYOUTS[datatype]
  const exponent = (bits & ~SIGN) >> fractionBits
  const fraction = (bits % 2 ** fractionBits) / 2 ** fractionBits
  const sign = bits & SIGN ? -1 : 1
  if (exponent > 2 * bias) return fraction === 0 ? sign * Infinity : NaN
  return sign * (exponent === 0 ? fraction * 2 ** (1 - bias) : (1 + fraction) * 2 ** (exponent - bias))
}

/** The nearest, and of two the even one. It rounds once, which going through FP32 would not. */
export function toHalf(datatype: HalfType, value: number): number {
  const { fractionBits, bias } = LAYOUTS[datatype]
  const infinity = (2 * bias + 1) << fractionBits
  if (Number.isNaN(value)) return infinity | (1 << (fractionBits - 1))
  const sign = value < 0 || Object.is(value, -0) ? SIGN : 0
  const size = Math.min(Math.abs(value), 2 ** (bias + 1))
  const exponent = Math.max(Math.floor(Math.log2(size)), 1 - bias)
  const steps = size / 2 ** (exponent - fractionBits)
  const rounded = steps % 1 === 0.5 ? 2 * Math.round(steps / 2) : Math.round(steps)
  // The leading 1 of `rounded` carries into the exponent.
  return sign | (((exponent + bias - 1) << fractionBits) + rounded)
}
