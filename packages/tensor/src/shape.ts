/** Sizes along each axis. In a config's dims, -1 stands for any size. */
export type Shape = readonly number[]

export function elementCount(shape: Shape): number {
  let count = 1
  for (const size of shape) count *= size
  return count
}

export function formatShape(shape: Shape): string {
  return `[${shape.join(',')}]`
}

export function sameShape(a: Shape, b: Shape, fromAxis = 0): boolean {
  if (a.length !== b.length) return false
  for (let axis = fromAxis; axis < a.length; axis++) {
    if (a[axis] !== b[axis]) return false
  }
  return true
}

/** Whether `shape`, read from `fromAxis` on, is one that `dims` allows. */
export function fitsDims(shape: Shape, dims: Shape, fromAxis = 0): boolean {
  if (shape.length - fromAxis !== dims.length) return false
  for (let axis = 0; axis < dims.length; axis++) {
    if (dims[axis] !== -1 && dims[axis] !== shape[axis + fromAxis]) return false
  }
  return true
}

/**
 * Gives `shape` the form of `dims`: its variable sizes, read where `fromDims` has -1, fill those of `dims` in order.
 * The axes before `fromAxis` (the batch) are kept.
 */
export function convertShape(shape: Shape, fromDims: Shape, dims: Shape, fromAxis: number): Shape {
  const converted = shape.slice(0, fromAxis)
  let variable = -1
  for (const size of dims) {
    if (size === -1) variable = fromDims.indexOf(-1, variable + 1)
    converted.push(size === -1 ? shape[fromAxis + variable]! : size)
  }
  return converted
}

export function isShape(value: unknown): value is Shape {
  return Array.isArray(value) && value.every((size) => Number.isSafeInteger(size) && size >= 0)
}
