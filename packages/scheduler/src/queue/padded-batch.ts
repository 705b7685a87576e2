// Batches for a model with `pad`: the call at the front, with those that are nearest to it in length.
import type { BatchPolicy, Padding } from '@consort/config'
import { elementCount } from '@consort/tensor'
import { canShareBatch, decideBatch, type BatchDecision, type Candidate } from './batch.ts'

/** A decision looks only so far down the queue, so that its cost does not grow with a backlog. */
const BATCHES_IN_VIEW = 4
const LEAST_IN_VIEW = 128

export interface PaddedCandidate extends Candidate {
  /** Calls in one list have the same claim to go first: they are of one priority, and all on time or all delayed. */
  readonly place: { readonly list: object } | undefined
}

/** What to give an instance that is free at `nowUs`. A batch always has the front of `queue`. */
export function decidePaddedBatch<T extends PaddedCandidate>(
  queue: Iterable<T>,
  policy: BatchPolicy,
  maxBatchSize: number,
  nowUs: number,
  padding: Padding,
): BatchDecision<T> {
  const inView = firstOf(queue, Math.max(LEAST_IN_VIEW, BATCHES_IN_VIEW * maxBatchSize))
  if (inView.length === 0) return { kind: 'idle' }
  const { members, canGrow } = gather(inView, policy.preserveOrdering, maxBatchSize, padding)
  const decision = decideBatch(members, policy, maxBatchSize, nowUs, padding)
  if (decision.kind !== 'wait') return decision

  // The rest wait behind this group, so it goes once any of them is due, or they are enough for a batch themselves.
  const untilUs = inView.reduce((us, { arrivalUs }) => Math.min(us, arrivalUs), Infinity) + policy.maxQueueDelayUs
  const isInTheWay = totalRows(inView) - totalRows(members) >= policy.preferredSizes.at(-1)!
  return !canGrow || isInTheWay || nowUs >= untilUs ? { kind: 'run', members } : { kind: 'wait', untilUs }
}

/** The members are in the order in which they joined, and the padding is within its share after each of them. */
function gather<T extends PaddedCandidate>(
  waiting: readonly T[],
  keepsOrder: boolean,
  maxBatchSize: number,
  padding: Padding,
): { members: T[]; canGrow: boolean } {
  const front = waiting[0]!
  const alone = extentOf(front, padding)
  const members = [front]
  let extent = alone
  let canGrow = true

  for (const peers of byClaim(waiting.slice(1), keepsOrder)) {
    const nearestFirst = peers
      .filter(({ inputs }) => canShareBatch(front.inputs, inputs, padding))
      .map((call) => ({ call, own: extentOf(call, padding) }))
      .map(({ call, own }) => ({ call, own, distance: distanceOf(alone, own) }))
      .sort((a, b) => a.distance - b.distance)
    const before = members.length
    for (const { call, own } of nearestFirst) {
      const grown = join(extent, own)
      if (paddedShare(grown) > padding.maxShare) continue
      if (grown.rows > maxBatchSize) {
        canGrow = false
      } else {
        extent = grown
        members.push(call)
      }
    }
    // Nobody passes a call with a better claim.
    if (members.length - before < peers.length) return { members, canGrow: canGrow && !keepsOrder }
  }
  return { members, canGrow }
}

/** Runs of calls that may pass each other. Answers leave batch by batch, so none may if their order is to be kept. */
function byClaim<T extends PaddedCandidate>(waiting: readonly T[], keepsOrder: boolean): T[][] {
  const runs: T[][] = []
  for (const call of waiting) {
    const run = runs.at(-1)
    if (run && !keepsOrder && run[0]!.place?.list === call.place?.list) run.push(call)
    else runs.push([call])
  }
  return runs
}

/** The padded inputs of one call, or of several that are joined. */
interface Extent {
  readonly rows: number
  /** Without padding. */
  readonly elements: number
  /** Of one row of each input, with padding. */
  readonly shapes: readonly (readonly number[])[]
}

function extentOf({ rows, inputs }: Candidate, { elements }: Padding): Extent {
  const shapes: number[][] = []
  for (const [index, input] of inputs.entries()) if (input && elements[index]) shapes.push(input.shape.slice(1))
  return { rows, elements: rows * rowElements(shapes), shapes }
}

function join(a: Extent, b: Extent): Extent {
  const shapes = a.shapes.map((shape, input) => shape.map((size, axis) => Math.max(size, b.shapes[input]![axis]!)))
  return { rows: a.rows + b.rows, elements: a.elements + b.elements, shapes }
}

function paddedShare({ rows, elements, shapes }: Extent): number {
  const total = rows * rowElements(shapes)
  return total === 0 ? 0 : (total - elements) / total
}

/** The share of padding if a row of each were joined. */
function distanceOf(a: Extent, b: Extent): number {
  const { shapes } = join(a, b)
  return paddedShare({ rows: 2, elements: rowElements(a.shapes) + rowElements(b.shapes), shapes })
}

function rowElements(shapes: Extent['shapes']): number {
  return shapes.reduce((sum, shape) => sum + elementCount(shape), 0)
}

function totalRows(calls: readonly Candidate[]): number {
  return calls.reduce((sum, { rows }) => sum + rows, 0)
}

function firstOf<T>(items: Iterable<T>, count: number): T[] {
  const first: T[] = []
  for (const item of items) if (first.push(item) === count) break
  return first
}
