// The axes that a user plainly left out, and rows put together.
import { ARRAY_TYPES, bytesOf, elementCount, fitsDims, formatShape, invalidArgument, sameShape } from '@consort/tensor'
import type { Shape, Tensor } from '@consort/tensor'
import type { InputSpec } from './spec.ts'

/** `given` as the input takes it. `dims` is looser than the input's shape when this is one of several rows. */
export function fitShape(spec: InputSpec, given: Shape, dims = spec.shape): number[] {
  const fitting = [given, [1, ...given], given.length <= 1 && foldList(spec, elementCount(given), dims)]
  const found = fitting.find((shape) => shape && fitsDims(shape, dims))
  if (found) return [...found]
  throw invalidArgument(`input '${spec.name}' takes the shape ${formatShape(spec.shape)}, not ${formatShape(given)}`)
}

/** A flat list has a plain meaning if at most one size, besides the batch, is free. */
function foldList({ batches }: InputSpec, count: number, dims: Shape): Shape | false {
  const free = dims.filter((size, axis) => size === -1 && !(batches && axis === 0))
  const left = count / elementCount(dims.filter((size) => size !== -1))
  const last = dims.lastIndexOf(-1)
  const fits = left === 1 || (last !== -1 && free.length <= 1 && Number.isInteger(left))
  return fits && dims.map((size, axis) => (axis === last ? left : Math.abs(size)))
}

/** Along the first axis. */
export function joinRows(name: string, parts: readonly Tensor[]): Tensor {
  const first = parts[0]!
  if (parts.length === 1) return first
  const odd = parts.find(({ shape }) => !sameShape(shape, first.shape, 1))
  if (odd) {
    const shapes = `${formatShape(first.shape)} and ${formatShape(odd.shape)}`
    throw invalidArgument(`the rows of input '${name}' must have one shape, but they are ${shapes}`)
  }
  const { datatype } = first
  const shape = [parts.reduce((rows, part) => rows + (part.shape[0] ?? 1), 0), ...first.shape.slice(1)]
  if (datatype === 'BYTES') return { datatype, shape, data: parts.flatMap(({ data }) => data as Uint8Array[]) }
  const data = new ARRAY_TYPES[datatype](elementCount(shape))
  let offset = 0
  for (const part of parts) {
    const bytes = bytesOf(part.data as ArrayBufferView)
    bytesOf(data).set(bytes, offset)
    offset += bytes.length
  }
  return { datatype, shape, data } as Tensor
}
