/*
 * Who gets a job that was sent ahead: the worker that starts it, or the coordinator that recalls it. Each job has a
 * claim, two words of shared memory with one writer each, since Python has no compare-and-swap:
 *
 *   started   the worker's: how many steps of the job it has begun
 *   recall    the coordinator's: RECALLED stops the steps that have not begun, and ABANDONED also the one that has
 *
 * Each side writes its word and then reads the other's. So a step that the coordinator does not see as started will
 * never run. One that it does see may yet be skipped, and the worker's result says so.
 */
import assert from 'node:assert'

export const MAX_CLAIMS = 2 ** 20
export const CLAIM_BYTES = 8
const [RECALLED, ABANDONED] = [1, 2]

export class Claims {
  readonly #words: Int32Array
  readonly #spare: number[] = []
  #count = 0

  constructor(words: Int32Array) {
    this.#words = words
  }

  /** For the coordinator. The claim is in use until the worker has reported its job, or has died. */
  open(): number {
    const claim = this.#spare.pop() ?? this.#count++
    assert(claim < MAX_CLAIMS, 'too many jobs are with workers')
    this.#words[2 * claim] = this.#words[2 * claim + 1] = 0
    return claim
  }

  close(claim: number): void {
    this.#spare.push(claim)
  }

  /** Keeps further steps from starting, and gives how many have. */
  recall(claim: number, isAbandoned: boolean): number {
    Atomics.or(this.#words, 2 * claim + 1, isAbandoned ? RECALLED | ABANDONED : RECALLED)
    return this.started(claim)
  }

  started(claim: number): number {
    return Atomics.load(this.#words, 2 * claim)
  }

  /** For the worker. False if the step must not run. */
  startStep(claim: number): boolean {
    Atomics.add(this.#words, 2 * claim, 1)
    return Atomics.load(this.#words, 2 * claim + 1) === 0
  }

  isAbandoned(claim: number): boolean {
    return (Atomics.load(this.#words, 2 * claim + 1) & ABANDONED) !== 0
  }
}
