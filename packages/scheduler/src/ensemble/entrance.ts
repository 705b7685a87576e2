import { List, type ListNode } from '../list.ts'

/** Lets at most `limit` in at once, and the others in the order in which they came. A limit of 0 is none. */
export class Entrance<T extends { start(): void }> {
  readonly #waiting = new List<T>()
  #free: number
  #admitting = false

  constructor(limit: number) {
    this.#free = limit || Infinity
  }

  /** Takes a permit if one is free and nobody is ahead. */
  tryEnter(): boolean {
    if (this.#free === 0 || this.#waiting.size > 0) return false
    this.#free--
    return true
  }

  /** `waiter` is started, with a permit, when its turn comes. */
  wait(waiter: T): ListNode<T> {
    return this.#waiting.push(waiter)
  }

  stopWaiting(place: ListNode<T>): void {
    this.#waiting.remove(place)
  }

  leave(): void {
    this.#free++
    // A waiter that fails as it starts leaves at once. The loop below goes on from there, so the stack stays flat.
    if (this.#admitting) return
    this.#admitting = true
    for (let first = this.#waiting.first; first && this.#free > 0; first = this.#waiting.first) {
      this.#waiting.remove(first)
      this.#free--
      first.value.start()
    }
    this.#admitting = false
  }
}
