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
  /** Whether it takes an inner tensor out to a client. */
  readonly isExposing: boolean
}

/** How a reader takes a value: as `dims`, behind a batch axis if it `batches`. */
export interface Form {
  readonly dims: Shape
  readonly batches: boolean
  readonly sliced?: boolean
  readonly exposes?: boolean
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
  const { dims, sliced = false, exposes = false } = reader
  return {
    slot,
    name,
    scope,
    index,
    dims,
    writerBatches,
    readerBatches: reader.batches,
    isSliced: sliced,
    isExposing: exposes,
  }
}

/** Adds or drops the batch axis where only one end of the wire has one, and the shape then fits. */
export function carry(tensor: TensorRef, wire: Wire): TensorRef {
  const { dims, writerBatches, readerBatches } = wire
  if (isBlank(tensor)) tensor = fillInSizes(withAllAxes(tensor, wire), dims)
  if (writerBatches === readerBatches) return tensor
  const { shape } = tensor
  if (readerBatches) return fitsDims(shape, dims) ? withShape(tensor, [1, ...shape]) : tensor
  return !fitsDims(shape, dims) && shape[0] === 1 ? withShape(tensor, shape.slice(1)) : tensor
}

/** A step that had no rows gives no axis for its slices. No step reads that, but a client may ask to see it. */
function withAllAxes(blank: TensorRef, { isExposing, readerBatches, dims }: Wire): TensorRef {
  if (!isExposing || !readerBatches || blank.shape.length === dims.length + 1) return blank
  return withShape(blank, [0, ...dims.map(() => 0)])
}
