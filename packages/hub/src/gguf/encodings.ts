// The types in which a GGUF file can store weights, of those that the converter writes.
import { invalidArgument, toHalf } from '@consort/tensor'

export const GGUF_TYPES = ['F32', 'F16', 'BF16', 'Q8_0'] as const
export type GgufType = (typeof GGUF_TYPES)[number]

interface Encoding {
  /** ggml's number for a tensor of this type. */
  readonly tensorType: number
  /** llama.cpp's number for a file that is mostly of this type. */
  readonly fileType: number
  /** A row is stored as whole blocks of this many elements. */
  readonly blockSize: number
  readonly blockBytes: number
  encode(values: Float32Array): ArrayBufferView
}

const Q8_BLOCK = 32
const Q8_BLOCK_BYTES = 2 + Q8_BLOCK

export const ENCODINGS: Record<GgufType, Encoding> = {
  F32: { tensorType: 0, fileType: 0, blockSize: 1, blockBytes: 4, encode: (values) => values },
  F16: { tensorType: 1, fileType: 1, blockSize: 1, blockBytes: 2, encode: toF16 },
  BF16: { tensorType: 30, fileType: 32, blockSize: 1, blockBytes: 2, encode: toBf16 },
  Q8_0: { tensorType: 8, fileType: 7, blockSize: Q8_BLOCK, blockBytes: Q8_BLOCK_BYTES, encode: toQ8 },
}

const bitsOf = (values: Float32Array) => new Int32Array(values.buffer, values.byteOffset, values.length)

/** Drops the lowest `count` bits, and rounds to the nearest or, of two, to the even one. */
const roundOff = (bits: number, count: number) => (bits + (1 << (count - 1)) - 1 + ((bits >>> count) & 1)) >>> count

function toBf16(values: Float32Array): Uint16Array {
  const bits = bitsOf(values)
  const halves = new Uint16Array(bits.length)
  for (let index = 0; index < bits.length; index++) halves[index] = roundOff(bits[index]!, 16)
  return halves
}

/** As the bits of an F32: F16's least normal number, the least that is too large for it, and the gap in exponents. */
const F16_LEAST = 0x3880_0000
const F16_OVERFLOW = 0x477f_f000
const F16_BIAS = 0x3800_0000

function toF16(values: Float32Array): Uint16Array {
  const bits = bitsOf(values)
  const halves = new Uint16Array(bits.length)
  for (let index = 0; index < bits.length; index++) {
    const size = bits[index]! & 0x7fff_ffff
    if (size >= F16_OVERFLOW) throw invalidArgument(`the weight ${values[index]} does not fit in F16, so use BF16`)
    // `toHalf` is right for every number, but too slow for a billion of them.
    if (size < F16_LEAST) halves[index] = toHalf('FP16', values[index]!)
    else halves[index] = ((bits[index]! >>> 16) & 0x8000) | roundOff(size - F16_BIAS, 13)
  }
  return halves
}

/** A block is an F16 scale and a signed byte for each element. The arithmetic is in F32, so as to equal ggml's. */
function toQ8(values: Float32Array): Int8Array {
  const scales = new Float32Array(values.length / Q8_BLOCK)
  const blocks = new Int8Array(scales.length * Q8_BLOCK_BYTES)
  for (let block = 0; block < scales.length; block++) {
    const from = block * Q8_BLOCK
    const to = block * Q8_BLOCK_BYTES + 2
    let largest = 0
    for (let index = 0; index < Q8_BLOCK; index++) largest = Math.max(largest, Math.abs(values[from + index]!))
    scales[block] = largest / 127
    const inverse = largest === 0 ? 0 : Math.fround(1 / scales[block]!)
    for (let index = 0; index < Q8_BLOCK; index++) {
      const scaled = Math.fround(values[from + index]! * inverse)
      // The store truncates, so a half goes away from zero.
      blocks[to + index] = scaled + (Number(scaled > 0) - 0.5)
    }
  }
  const words = new Uint16Array(blocks.buffer)
  toF16(scales).forEach((scale, block) => (words[(block * Q8_BLOCK_BYTES) / 2] = scale))
  return blocks
}
