import type { BatchPolicy, Raggedness } from '@consort/config'
import { sameShape, type TensorList } from '@consort/tensor'

export interface Candidate {
  readonly rows: number
  readonly arrivalUs: number
  readonly inputs: TensorList
}

/** Says which inputs may differ in shape within a batch. */
type Differing = Pick<Raggedness, 'inputs'>

export type BatchDecision<T> = { kind: 'run'; members: T[] } | { kind: 'wait'; untilUs: number } | { kind: 'idle' }

/** Chooses from the calls that wait, oldest first, for an instance that is free. */
export type Batcher<Waiting, Member> = (waiting: Iterable<Waiting>, nowUs: number) => BatchDecision<Member>

/** What to give an instance that is free at `nowUs`. A batch is always a run of `queue` from its front. */
export function decideBatch<T extends Candidate>(
  queue: Iterable<T>,
  { preferredSizes, maxQueueDelayUs }: BatchPolicy,
  maxBatchSize: number,
  nowUs: number,
  ragged?: Differing,
): BatchDecision<T> {
  const largestPreferred = preferredSizes.at(-1)!
  const members: T[] = []
  let rows = 0
  let oldestUs = Infinity
  let preferredCount = 0
  let canGrow = true

  for (const next of queue) {
    const grownRows = rows + next.rows
    canGrow =
      members.length === 0 || (grownRows <= maxBatchSize && canShareBatch(members[0]!.inputs, next.inputs, ragged))
    if (!canGrow) break
    // No preferred size can be met any more, so the best batch is the one that stays below them.
    if (grownRows > largestPreferred && preferredCount === 0) preferredCount = Math.max(members.length, 1)
    members.push(next)
    rows = grownRows
    oldestUs = Math.min(oldestUs, next.arrivalUs)
    if (preferredSizes.includes(rows)) preferredCount = members.length
  }

  if (members.length === 0) return { kind: 'idle' }
  const dueUs = oldestUs + maxQueueDelayUs
  const isDue = nowUs >= dueUs
  if (isDue && maxQueueDelayUs > 0) return { kind: 'run', members }
  if (preferredCount > 0) return { kind: 'run', members: members.slice(0, preferredCount) }
  return isDue || !canGrow || rows === maxBatchSize ? { kind: 'run', members } : { kind: 'wait', untilUs: dueUs }
}

/** They must bring the same optional inputs, with the same sizes after the batch axis unless they are ragged. */
export function canShareBatch(a: TensorList, b: TensorList, ragged: Differing | undefined): boolean {
  for (let index = 0; index < Math.max(a.length, b.length); index++) {
    const [left, right] = [a[index], b[index]]
    if (left && right ? !ragged?.inputs[index] && !sameShape(left.shape, right.shape, 1) : left !== right) return false
  }
  return true
}
