import type { OutputSpec } from '@consort/config'
import { elementCount, extentOf, formatShape, invalidArgument, joinTensor, sameShape } from '@consort/tensor'
import type { Concatenator, Shape, TensorRef } from '@consort/tensor'

/** Joins the pieces of a nested ensemble's inner tensor that has no row for each of theirs: what there is, end to end. */
export function joinUneven(
  { name, datatype, dims, inner }: OutputSpec,
  pieces: readonly (TensorRef | undefined)[],
  copies: Concatenator,
): TensorRef {
  const filled = pieces.filter((piece): piece is TensorRef => piece !== undefined && elementCount(piece.shape) > 0)
  const shapes = filled.map(({ shape }): Shape => (inner!.batches ? shape : [1, ...shape]))
  const unit = shapes[0]?.slice(1) ?? dims.map((size) => Math.max(size, 0))
  const odd = shapes.find((shape) => !sameShape(shape.slice(1), unit))
  if (odd) {
    const both = `${formatShape(unit)} and ${formatShape(odd.slice(1))}`
    throw invalidArgument(`tensor '${name}' needs one shape throughout, but its pieces have rows of ${both}`)
  }
  const rows = shapes.reduce((sum, [count]) => sum + count!, 0)
  const parts = filled.map(({ block }) => extentOf(block))
  return joinTensor(datatype, [rows, ...unit], parts, copies)
}
