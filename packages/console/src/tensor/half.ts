// The two floats of 16 bits, which not every browser has. They differ only in how many bits the fraction gets.
export const FP16_FRACTION_BITS = 10
export const BF16_FRACTION_BITS = 7

export function fromHalf(bits: number, fractionBits: number): number {
  const top = 0x7fff >> fractionBits
  const [exponent, fraction] = [(bits & 0x7fff) >> fractionBits, (bits % 2 ** fractionBits) / 2 ** fractionBits]
  const sign = bits & 0x8000 ? -1 : 1
  if (exponent === top) return fraction ? NaN : sign * Infinity
  return sign * (exponent ? 1 + fraction : fraction) * 2 ** (Math.max(exponent, 1) - (top >> 1))
}

/** Rounds to the nearest, and a tie to the even one. */
export function toHalf(value: number, fractionBits: number): number {
  if (Number.isNaN(value)) return 0x7fff
  const top = 0x7fff >> fractionBits
  const [bias, infinity, size] = [top >> 1, top << fractionBits, Math.abs(value)]
  const sign = value < 0 || Object.is(value, -0) ? 0x8000 : 0
  if (size === Infinity) return sign | infinity
  const exponent = Math.max(1 - bias, Math.floor(Math.log2(size)))
  const steps = size / 2 ** (exponent - fractionBits)
  const rounded = steps % 1 === 0.5 ? 2 * Math.round(steps / 2) : Math.round(steps)
  // The leading one of `rounded` carries into the exponent.
  return sign | Math.min(infinity, (exponent + bias - 1) * 2 ** fractionBits + rounded)
}
