import { List, type ListNode } from '../list.ts'

/** Where one waits for a permit. */
export interface EntrancePlace<T> {
  readonly list: List<T>
  readonly node: ListNode<T>
}

/** Lets at most `limit` in at once, and the others in the order in which they came. A limit of 0 is none. */
export class Entrance<T extends { start(permit: ListNode<T>): void }> {
  readonly inside = new List<T>()
  readonly waiting = new List<T>()
  /** They get a permit only when nobody else waits. */
  readonly deferred = new List<T>()
  readonly #limit: number
  #admitting = false

  constructor(limit: number) {
    this.#limit = limit || Infinity
  }

  /** Gives a permit if one is free and nobody is ahead. */
  tryEnter(visitor: T): ListNode<T> | undefined {
    const isFree = this.inside.size < this.#limit && this.waiting.size + this.deferred.size === 0
    return isFree ? this.inside.push(visitor) : undefined
  }

  /** `waiter` is started, with a permit, when its turn comes. */
  wait(waiter: T, isDeferred = false): EntrancePlace<T> {
    const list = isDeferred ? this.deferred : this.waiting
    return { list, node: list.push(waiter) }
  }

  stopWaiting({ list, node }: EntrancePlace<T>): void {
    list.remove(node)
  }

  leave(permit: ListNode<T>): void {
    this.inside.remove(permit)
    // A waiter that fails as it starts leaves at once. The loop below goes on from there, so the stack stays flat.
    if (this.#admitting) return
    this.#admitting = true
    while (this.inside.size < this.#limit) {
      const list = this.waiting.size > 0 ? this.waiting : this.deferred
      const { first } = list
      if (!first) break
      list.remove(first)
      first.value.start(this.inside.push(first.value))
    }
    this.#admitting = false
  }
}
