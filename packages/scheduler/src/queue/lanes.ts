import type { BatchPolicy, QueuePolicy } from '@consort/config'
import { List, type ListNode } from '../list.ts'

const UNBOUNDED: QueuePolicy = {
  maxQueueSize: 0,
  defaultTimeoutUs: 0,
  allowTimeoutOverride: false,
  timeoutAction: 'REJECT',
}

interface Lane<T> {
  readonly level: number
  readonly onTime: List<T>
  /** Of requests to an overloaded model. */
  readonly deferred: List<T>
  /** Timed out under the DELAY action: they go when nothing of their level is on time. */
  readonly delayed: List<T>
  /** How many in all lists are later pieces. */
  pieces: number
}

export interface Place<T> {
  readonly lane: Lane<T>
  readonly list: List<T>
  readonly node: ListNode<T>
}

export interface Waiter<T> {
  readonly level: number
  readonly arrivalUs: number
  readonly isLaterPiece: boolean
  readonly isDeferred: boolean
  place: Place<T> | undefined
}

/**
 * A model's waiting calls in the order in which they go: by priority level, then first come, first served. The later
 * pieces of a split step only keep a turn here. They take none of the room that other calls may have, and let those by.
 */
export class Lanes<T extends Waiter<T>> {
  /** A config that bounds its queue, or ranks what is in it, has said what is to wait. */
  readonly hasOwnPolicy: boolean
  readonly #policy: BatchPolicy | undefined
  /** By level. Clients choose levels, from a range that may be huge, so an empty lane is not kept. */
  #lanes: Lane<T>[] = []

  constructor(policy: BatchPolicy | undefined) {
    this.#policy = policy
    this.hasOwnPolicy = policy !== undefined && (policy.defaultQueue.maxQueueSize > 0 || policy.priorityLevels > 1)
  }

  get onTimeSize(): number {
    return this.#lanes.reduce((sum, { onTime }) => sum + onTime.size, 0)
  }

  levelOf(priority: number): number {
    if (!this.#policy) return 0
    return priority >= 1 && priority <= this.#policy.priorityLevels ? priority : this.#policy.defaultPriority
  }

  policyOf(level: number): QueuePolicy {
    return this.#policy?.queueByPriority.get(level) ?? this.#policy?.defaultQueue ?? UNBOUNDED
  }

  sizeOf(level: number): number {
    const lane = this.#lanes.find((lane) => lane.level === level)
    return lane ? sizeOf(lane) - lane.pieces : 0
  }

  add(waiter: T): void {
    const lane = this.#lane(waiter.level)
    if (waiter.isDeferred && !this.hasOwnPolicy && !this.#policy?.preserveOrdering) {
      return this.#insert(waiter, lane, lane.deferred, undefined)
    }
    this.#insert(waiter, lane, lane.onTime, lane.pieces > 1 && !waiter.isLaterPiece ? firstToLetBy(lane) : undefined)
  }

  /** For when `isDeferred` has changed. */
  reorder(): void {
    const waiters = this.#lanes.flatMap(({ onTime, deferred }) => [...deferred, ...onTime])
    for (const waiter of waiters) this.remove(waiter)
    for (const waiter of waiters.sort((a, b) => a.arrivalUs - b.arrivalUs)) this.add(waiter)
  }

  /** Returns a call that was taken to its place by arrival, which is near the front. */
  putBack(waiter: T): void {
    const lane = this.#lane(waiter.level)
    let next = lane.onTime.first
    while (next && next.value.arrivalUs < waiter.arrivalUs) next = next.next
    this.#insert(waiter, lane, lane.onTime, next)
  }

  delay(waiter: T): void {
    this.remove(waiter)
    const lane = this.#lane(waiter.level)
    this.#insert(waiter, lane, lane.delayed, undefined)
  }

  remove(waiter: T): void {
    const { lane, list, node } = waiter.place!
    list.remove(node)
    if (waiter.isLaterPiece) lane.pieces--
    waiter.place = undefined
  }

  /** The first of `inOrder`. */
  get first(): T | undefined {
    for (const { onTime, deferred, delayed } of this.#lanes) {
      const node = onTime.first ?? deferred.first ?? delayed.first
      if (node) return node.value
    }
    return undefined
  }

  *inOrder(): Generator<T, void> {
    for (const { onTime, deferred, delayed } of this.#lanes) {
      for (let node = onTime.first; node; node = node.next) yield node.value
      for (let node = deferred.first; node; node = node.next) yield node.value
      for (let node = delayed.first; node; node = node.next) yield node.value
    }
  }

  #insert(waiter: T, lane: Lane<T>, list: List<T>, before: ListNode<T> | undefined): void {
    if (waiter.isLaterPiece) lane.pieces++
    waiter.place = { lane, list, node: list.insertBefore(before, waiter) }
  }

  #lane(level: number): Lane<T> {
    let lane = this.#lanes.find((lane) => lane.level === level)
    if (!lane) {
      lane = { level, onTime: new List(), deferred: new List(), delayed: new List(), pieces: 0 }
      const inUse = this.#lanes.filter((lane) => sizeOf(lane) > 0)
      this.#lanes = [...inUse, lane].sort((a, b) => a.level - b.level)
    }
    return lane
  }
}

function sizeOf<T>({ onTime, deferred, delayed }: Lane<T>): number {
  return onTime.size + deferred.size + delayed.size
}

/** The pieces at the back let a new call by. The lane's first piece never does, so that pieces move as well. */
function firstToLetBy<T extends Waiter<T>>({ onTime, pieces }: Lane<T>): ListNode<T> | undefined {
  let first: ListNode<T> | undefined
  for (let node = onTime.last; node?.value.isLaterPiece && --pieces > 0; node = node.previous) first = node
  return first
}

/** How long a call may wait; 0 is for ever. A request can shorten the policy's timeout, never lengthen it. */
export function timeoutOf({ defaultTimeoutUs, allowTimeoutOverride }: QueuePolicy, requestedUs: number): number {
  if (!allowTimeoutOverride || requestedUs === 0) return defaultTimeoutUs
  return defaultTimeoutUs === 0 ? requestedUs : Math.min(defaultTimeoutUs, requestedUs)
}
