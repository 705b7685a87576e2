// Writes version 3 of GGUF: the metadata, a table of the tensors, and then their data, all little-endian.
// @huggingface/gguf can rewrite a file's metadata, but cannot write that table.
import { elementCount } from '@consort/tensor'
import { ENCODINGS, type GgufType } from './encodings.ts'

/** A bare number is a UINT32. A key whose value is undefined is left out. */
export type Metadata = Record<string, Value | undefined>
type Value = number | boolean | string | { float: number } | { strings: string[] } | { integers: number[] }

export interface GgufTensor {
  readonly name: string
  /** With the outermost dimension first, as in safetensors. */
  readonly shape: readonly number[]
  readonly type: GgufType
  /** All the elements in order, in pieces of whole rows. */
  pieces(): Iterable<Float32Array>
}

const VERSION = 3
const ALIGNMENT = 32
const TYPE = { UINT32: 4, INT32: 5, FLOAT32: 6, BOOL: 7, STRING: 8, ARRAY: 9 }

/** The bytes of the file, a piece at a time. */
export function* ggufBytes(metadata: Metadata, tensors: readonly GgufTensor[]): Generator<Uint8Array> {
  const head = header(metadata, tensors)
  yield head
  yield new Uint8Array(padding(head.length))
  for (const tensor of tensors) {
    for (const piece of tensor.pieces()) yield bytesOf(ENCODINGS[tensor.type].encode(piece))
    yield new Uint8Array(padding(byteLength(tensor)))
  }
}

function header(metadata: Metadata, tensors: readonly GgufTensor[]): Buffer {
  const pairs = Object.entries(metadata).flatMap(([key, value]) =>
    value === undefined ? [] : [[text(key), typed(value)].flat()],
  )
  const parts = [Buffer.from('GGUF'), uint32(VERSION), uint64(tensors.length), uint64(pairs.length), ...pairs.flat()]
  let offset = 0
  for (const tensor of tensors) {
    const { name, shape, type } = tensor
    parts.push(...text(name), uint32(shape.length), ...shape.toReversed().map(uint64))
    parts.push(uint32(ENCODINGS[type].tensorType), uint64(offset))
    offset += byteLength(tensor) + padding(byteLength(tensor))
  }
  return Buffer.concat(parts)
}

function typed(value: Value): Uint8Array[] {
  if (typeof value === 'number') return [uint32(TYPE.UINT32), uint32(value)]
  if (typeof value === 'boolean') return [uint32(TYPE.BOOL), Uint8Array.of(Number(value))]
  if (typeof value === 'string') return [uint32(TYPE.STRING), ...text(value)]
  if ('float' in value) return [uint32(TYPE.FLOAT32), bytesOf(Float32Array.of(value.float))]
  const array = (type: number, length: number) => [uint32(TYPE.ARRAY), uint32(type), uint64(length)]
  if ('strings' in value) return [...array(TYPE.STRING, value.strings.length), ...value.strings.flatMap(text)]
  return [...array(TYPE.INT32, value.integers.length), bytesOf(Int32Array.from(value.integers))]
}

function byteLength({ shape, type }: GgufTensor): number {
  return (elementCount(shape) / ENCODINGS[type].blockSize) * ENCODINGS[type].blockBytes
}

const padding = (length: number) => (ALIGNMENT - (length % ALIGNMENT)) % ALIGNMENT
const bytesOf = (view: ArrayBufferView) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength)
const uint32 = (value: number) => bytesOf(Uint32Array.of(value))
const uint64 = (value: number) => bytesOf(BigUint64Array.of(BigInt(value)))
const text = (value: string) => [uint64(Buffer.byteLength(value)), Buffer.from(value)]
