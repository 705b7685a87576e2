// The reference holds a tensor as a list of rows, each `{ shape, data }` with plain numbers, whatever its data type.
import assert from 'node:assert/strict'
import { bytesOf, decodeStrings, encodeStrings } from '@consort/tensor'
import { mix, times } from './chance.ts'

const type = (datatype, ...dims) => ({ datatype, dims })
/** Takes up memory: one number stands for its whole last axis. */
export const BULK = type('INT32', -1)
export const FLAG = type('BOOL', 1)
export const NUMBER = type('FP32', 1)
export const TOKENS = type('FP32', -1)
export const FIXED = [NUMBER, NUMBER, type('BYTES', 1), type('UINT8', 3), FLAG]
export const VARIABLE = [TOKENS, TOKENS, type('BYTES', -1), type('UINT8', -1, 3), type('FP32', -1, -1)]

export const listOf = ({ datatype, dims }) => type(datatype, -1, ...dims)
export const isSame = (a, b) => a.datatype === b.datatype && String(a.dims) === String(b.dims)

const product = (sizes) => sizes.reduce((a, b) => a * b, 1)
const ARRAYS = { FP32: Float32Array, INT32: Int32Array, UINT32: Uint32Array, UINT8: Uint8Array, BOOL: Uint8Array }
const CUTS = { BOOL: (hash) => hash & 1, UINT8: (hash) => hash & 255, BYTES: (hash) => hash % 10 ** (hash % 7) }

/** A row that `hash` decides. `lengths` are for its variable axes in turn, and `width` is for bulk. */
export function rowOf({ datatype, dims }, hash, lengths, width = 1) {
  const isBulk = datatype === BULK.datatype
  const shape = (isBulk ? dims.slice(0, -1) : dims).map((size, axis) =>
    size === -1 ? lengths[Math.min(axis, 1)] : size,
  )
  const data = times(product(shape), (at) => (CUTS[datatype] ?? Number)(mix(hash, at)))
  return { shape: isBulk ? [...shape, width] : shape, data }
}

export function slicesOf({ shape: [count, ...shape], data }) {
  const size = data.length / count
  return times(count, (at) => ({ shape, data: data.slice(at * size, (at + 1) * size) }))
}

export const isEven = (rows) => rows.every(({ shape }) => String(shape) === String(rows[0].shape))

/** With no slices, what `dims` leaves open is 0. */
export function stack(slices, { dims }) {
  const shape = slices[0]?.shape ?? dims.map((size) => Math.max(size, 0))
  return { shape: [slices.length, ...shape], data: slices.flatMap(({ data }) => data) }
}

export function write(arena, rows, spec, batches) {
  const { datatype } = spec
  const { shape, data } = batches ? stack(rows, spec) : rows[0]
  if (datatype === 'BYTES') {
    return { datatype, shape, block: arena.write([encodeStrings(data.map((value) => String(value || '')))]) }
  }
  const array = new ARRAYS[datatype](product(shape))
  const stride = datatype === BULK.datatype ? shape.at(-1) : 1
  data.forEach((value, at) => (array[at * stride] = array[(at + 1) * stride - 1] = value))
  return { datatype, shape, block: arena.write([bytesOf(array)]) }
}

export function read({ datatype, shape, block }, batches, bytes = block.bytes()) {
  const Typed = ARRAYS[datatype]
  const aligned = Typed && bytes.byteOffset % Typed.BYTES_PER_ELEMENT ? new Uint8Array(bytes) : bytes
  const elements = Typed
    ? new Typed(aligned.buffer, aligned.byteOffset, aligned.length / Typed.BYTES_PER_ELEMENT)
    : decodeStrings(bytes).map((text) => Number(String(text)))
  assert(elements.length === product(shape), `a tensor of the shape [${shape}] has ${elements.length} elements`)
  const stride = (datatype === BULK.datatype && shape.at(-1)) || 1
  const data = times(elements.length / stride, (at) => {
    assert(elements[at * stride] === elements[(at + 1) * stride - 1], 'a row was cut in the wrong place')
    return elements[at * stride]
  })
  return batches ? slicesOf({ shape, data }) : [{ shape, data }]
}
