import { List, type ListNode } from '../list.ts'

/** Lets at most `limit` in at once, and the others in the order in which they came. A limit of 0 is none. */
export class Entrance<T extends { start(permit: ListNode<T>): void }> {
  readonly inside = new List<T>()
  readonly #waiting = new List<T>()
  readonly #limit: number
  #admitting = false

  constructor(limit: number) {
    this.#limit = limit || Infinity
  }

  /** Gives a permit if one is free and nobody is ahead. */
  tryEnter(visitor: T): ListNode<T> | undefined {
    return this.inside.size < this.#limit && this.#waiting.size === 0 ? this.inside.push(visitor) : undefined
  }

  /** `waiter` is started, with a permit, when its turn comes. */
  wait(waiter: T): ListNode<T> {
    return this.#waiting.push(waiter)
  }

  stopWaiting(place: ListNode<T>): void {
    this.#waiting.remove(place)
  }

  leave(permit: ListNode<T>): void {
    this.inside.remove(permit)
    // A waiter that fails as it starts leaves at once. The loop below goes on from there, so the stack stays flat.
    if (this.#admitting) return
    this.#admitting = true
    for (let first = this.#waiting.first; first && this.inside.size < this.#limit; first = this.#waiting.first) {
      this.#waiting.remove(first)
      first.value.start(this.inside.push(first.value))
    }
    this.#admitting = false
  }
}
