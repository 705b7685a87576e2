import type { Plan } from '@consort/config'
import { fitsDims, isBlank, withShape, type Shape, type TensorRef } from '@consort/tensor'
import { fillInSizes } from './skip.ts'

/** Carries a slot's value to one reader: an input of a step, a source of a merge, or an output of the ensemble. */
export interface Wire {
  readonly slot: number
  /** The slot's. */
  readonly name: string
  readonly scope: number
  /** Its place among the reader's. For a step or the ensemble, that is the index in its config. */
  readonly index: number
  readonly dims: Shape
  readonly writerBatches: boolean
  readonly readerBatches: boolean
  /** Whether `for_each` names it. */
  readonly isSliced: boolean
}

/** How a reader takes a value: as `dims`, behind a batch axis if it `batches`. */
export interface Form {
  readonly dims: Shape
  readonly batches: boolean
  readonly sliced?: boolean
}

/** By default the value is read as it was written. */
export function wireFrom(
  { slots }: Plan,
  slot: number,
  index: number,
  reader: Form = slots[slot]!,
  writerBatches = slots[slot]!.batches,
): Wire {
  const { name, scope } = slots[slot]!
  const { dims, sliced = false } = reader
  return { slot, name, scope, index, dims, writerBatches, readerBatches: reader.batches, isSliced: sliced }
}

/** Adds or drops the batch axis where only one end of the wire has one, and the shape then fits. */
export function carry(tensor: TensorRef, { dims, writerBatches, readerBatches }: Wire): TensorRef {
  if (isBlank(tensor)) tensor = fillInSizes(tensor, dims)
  if (writerBatches === readerBatches) return tensor
  const { shape } = tensor
  if (readerBatches) return fitsDims(shape, dims) ? withShape(tensor, [1, ...shape]) : tensor
  return !fitsDims(shape, dims) && shape[0] === 1 ? withShape(tensor, shape.slice(1)) : tensor
}
