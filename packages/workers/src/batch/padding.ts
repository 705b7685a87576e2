// A padded batch is one tensor, in which each request has its own rows and the start of every other axis.
import { elementCount, type Shape } from '@consort/tensor'

/** Stretches of a larger tensor, all of one length. The unit is elements. */
export interface Runs {
  readonly starts: readonly number[]
  readonly length: number
}

/** Where a request's elements lie, in their own order, in a batch of the shape `whole`. */
export function runsOf(shape: Shape, whole: Shape, firstRow: number): Runs {
  if (elementCount(shape) === 0) return { starts: [], length: 0 }
  const lastShort = shape.findLastIndex((size, axis) => axis === 0 || size !== whole[axis])
  let starts = [firstRow * elementCount(whole.slice(1))]
  for (let axis = 0; axis < lastShort; axis++) {
    const stride = elementCount(whole.slice(axis + 1))
    const further: number[] = []
    for (const start of starts) for (let at = 0; at < shape[axis]!; at++) further.push(start + at * stride)
    starts = further
  }
  return { starts, length: elementCount(shape.slice(lastShort)) }
}

export function paddedShape(shapes: readonly Shape[]): Shape {
  return shapes.reduce((a, b) => a.map((size, axis) => (axis === 0 ? size + b[0]! : Math.max(size, b[axis]!))))
}
