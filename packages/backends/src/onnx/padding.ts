// A padded batch is one tensor, in which each request has its own rows and the start of every other axis.
import { copyBytes, elementCount, type EncodedTensor, type Shape } from '@consort/tensor'

/** Stretches of a larger tensor, all of one length. The unit is elements. */
export interface Runs {
  readonly starts: readonly number[]
  readonly length: number
}

/** Where a request's elements lie, in their own order, in a batch of the shape `whole`. */
export function runsOf(shape: Shape, whole: Shape, firstRow: number): Runs {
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

/** Has `copy` move each stretch of each request to its place in a batch of the shape `whole`. */
function place(
  shapes: readonly Shape[],
  whole: Shape,
  copy: (request: number, from: number, to: number, length: number) => void,
): void {
  let firstRow = 0
  shapes.forEach((shape, request) => {
    if (elementCount(shape) > 0) {
      const { starts, length } = runsOf(shape, whole, firstRow)
      starts.forEach((start, at) => copy(request, at * length, start, length))
    }
    firstRow += shape[0]!
  })
}

export function paddedShape(shapes: readonly Shape[]): Shape {
  return shapes.reduce((a, b) => a.map((size, axis) => (axis === 0 ? size + b[0]! : Math.max(size, b[axis]!))))
}

/** `target` has the size of the batch, and `element` is the bytes to pad with. */
export function padBytes(target: Buffer, tensors: readonly EncodedTensor[], whole: Shape, element: Uint8Array): void {
  const size = element.length
  target.fill(element)
  const shapes = tensors.map(({ shape }) => shape)
  place(shapes, whole, (request, from, to, length) =>
    copyBytes(target, to * size, tensors[request]!.bytes.subarray(from * size, (from + length) * size)),
  )
}

export function padTexts(texts: readonly string[][], shapes: readonly Shape[], whole: Shape, text: string): string[] {
  const target = new Array<string>(elementCount(whole)).fill(text)
  place(shapes, whole, (request, from, to, length) => {
    for (let at = 0; at < length; at++) target[to + at] = texts[request]![from + at]!
  })
  return target
}
