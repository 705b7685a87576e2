import type { Flat } from '../pool/codec.ts'
import type { ShortcutMemory } from '../pool/messages.ts'
import { Ring } from '../pool/ring.ts'

/** While jobs come at least this often, none of them costs a Piscina task. */
const LINGER_MS = 50

/** A thread's end of `pool/shortcut.ts`. */
export class Lingerer {
  readonly reports: Ring
  readonly #jobs: Ring
  readonly #tasksSent: Int32Array
  #tasksStarted = 0

  constructor({ jobs, reports, tasksSent }: ShortcutMemory) {
    this.#jobs = new Ring(jobs)
    this.reports = new Ring(reports)
    this.#tasksSent = tasksSent
  }

  /** Gives the bundles that are waiting, which go before the task. Later ones do not, or it might never get its turn. */
  startTask(): Flat[] {
    this.#tasksStarted = (this.#tasksStarted + 1) | 0
    const bundles: Flat[] = []
    for (let bundle; (bundle = this.#jobs.shift());) bundles.push(bundle)
    return bundles
  }

  /** Blocks for the next bundle. Undefined if none comes soon, or Piscina has another task for this thread. */
  next(): Flat | undefined {
    for (;;) {
      const seen = this.#jobs.signals
      if (Atomics.load(this.#tasksSent, 0) !== this.#tasksStarted) return undefined
      const bundle = this.#jobs.shift()
      if (bundle || !this.#jobs.wait(seen, LINGER_MS)) return bundle
    }
  }
}
