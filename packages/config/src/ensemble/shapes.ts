// When the two ends of an edge fit each other, and which shape suits several.
import { formatShape, type DataType, type Shape } from '@consort/tensor'

export interface End {
  /** How messages name it. */
  readonly label: string
  readonly datatype: DataType
  readonly dims: Shape
  /** Whether a batch axis comes before `dims`. */
  readonly batched: boolean
  /** Of a reader of slices that may also be scalars: its dims if they are. */
  readonly scalars?: Shape
  /** Of a merged tensor, whose `dims` are what all its parts allow: what any of them allows. */
  readonly widest?: Shape
}

/** Between a side that batches and one that does not, a batch of one is added or dropped as needed. */
export function shapesAgree(a: End, b: End): boolean {
  return intersect(a.dims, b.dims) !== undefined || intersect(fullShape(a), fullShape(b)) !== undefined
}

export function describeShape(end: End): string {
  return formatShape(fullShape(end)) + (end.batched ? ' (with its batch axis)' : '')
}

/** The most specific dims that suit all the ends, and those ends that had to be passed over since they suit none. */
export function commonDims(ends: readonly End[], batched: boolean): { dims: Shape; misfits: End[] } {
  let candidates = formsOf(ends[0]!, batched)
  const misfits: End[] = []
  for (const end of ends.slice(1)) {
    const narrowed = candidates.flatMap((dims) => {
      const form = formFor(end, batched, dims)
      return form ? [intersect(dims, form)!] : []
    })
    if (narrowed.length > 0) candidates = narrowed
    else misfits.push(end)
  }
  return { dims: candidates[0]!, misfits }
}

/** `dims`, with -1 wherever one of the ends has it. */
export function widen(dims: Shape, ends: readonly End[], batched: boolean): Shape {
  const forms = ends.map((end) => formFor(end, batched, dims) ?? dims)
  return dims.map((size, axis) => (forms.some((form) => form[axis] === -1) ? -1 : size))
}

function formFor(end: End, batched: boolean, dims: Shape): Shape | undefined {
  return formsOf(end, batched).find((form) => intersect(dims, form) !== undefined)
}

/** The dims that the ensemble could declare for an end of a step, best first. */
function formsOf({ dims, batched, scalars }: End, ensembleBatches: boolean): Shape[] {
  if (batched === ensembleBatches) return scalars ? [dims, scalars] : [dims]
  if (batched) return [[-1, ...dims], dims]
  const startsWithRows = dims.length > 1 && (dims[0] === -1 || dims[0] === 1)
  return startsWithRows ? [dims.slice(1), dims] : [dims]
}

/** The dims that allow just the shapes that both allow, if there are any. */
function intersect(a: Shape, b: Shape): Shape | undefined {
  const agree = a.length === b.length && a.every((size, axis) => size === -1 || b[axis] === -1 || size === b[axis])
  return agree ? a.map((size, axis) => (size === -1 ? b[axis]! : size)) : undefined
}

/** How many slices a tensor has if it is read as `reader`, or -1 for any number. */
export function sliceCount(source: End, reader: End): number {
  return fullShape(source).at(-reader.dims.length) ?? -1
}

function fullShape({ dims, batched }: End): Shape {
  return batched ? [-1, ...dims] : dims
}
