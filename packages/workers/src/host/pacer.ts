import { performance } from 'node:perf_hooks'
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { Window } from '@consort/scheduler'

/** How long a stream may keep the thread from its messages, timers and other executions. */
const SLICE_MS = 1

/** Says when a stream may go on to its next item. */
export class Pacer {
  readonly #window: Window
  /** The size of each uncredited response, oldest first. */
  readonly #uncredited: number[] = []
  #uncreditedBytes = 0
  #sliceEndMs = performance.now() + SLICE_MS
  #resume: (() => void) | undefined

  constructor(window: Window) {
    this.#window = window
  }

  /** Gives a promise if the stream has to wait. */
  sent(byteLength: number): Promise<void> | undefined {
    this.#uncredited.push(byteLength)
    this.#uncreditedBytes += byteLength
    if (this.#isFull()) return new Promise((resolve) => (this.#resume = resolve))
    return performance.now() > this.#sliceEndMs ? this.#letOthersRun() : undefined
  }

  credit(count: number): void {
    for (const byteLength of this.#uncredited.splice(0, count)) this.#uncreditedBytes -= byteLength
    if (!this.#isFull()) this.wake()
  }

  wake(): void {
    if (!this.#resume) return
    this.#resume()
    this.#resume = undefined
    this.#sliceEndMs = performance.now() + SLICE_MS
  }

  #isFull(): boolean {
    return this.#uncredited.length >= this.#window.items || this.#uncreditedBytes > this.#window.bytes
  }

  async #letOthersRun(): Promise<void> {
    // From a message's handler, the first turn comes before the event loop has looked for further messages.
    await nextTurn()
    await nextTurn()
    this.#sliceEndMs = performance.now() + SLICE_MS
  }
}
