import type { Flat } from '../pool/codec.ts'
import type { ShortcutMemory } from '../pool/messages.ts'
import { Ring } from '../pool/ring.ts'

/** While jobs come at least this often, none of them costs a Piscina task. */
const LINGER_MS = 50

/** A thread's end of `pool/shortcut.ts`. */
export class Lingerer {
  readonly jobs: Ring
  readonly reports: Ring
  readonly #tasksSent: Int32Array
  #tasksStarted = 0

  constructor({ jobs, reports, tasksSent }: ShortcutMemory) {
    this.jobs = new Ring(jobs)
    this.reports = new Ring(reports)
    this.#tasksSent = tasksSent
  }

  taskStarted(): void {
    this.#tasksStarted = (this.#tasksStarted + 1) | 0
  }

  /** Blocks for the next bundle. Undefined if none comes soon, or Piscina has another task for this thread. */
  next(): Flat | undefined {
    for (;;) {
      const seen = this.jobs.signals
      const bundle = this.jobs.shift()
      if (bundle) return bundle
      if (Atomics.load(this.#tasksSent, 0) !== this.#tasksStarted || !this.jobs.wait(seen, LINGER_MS)) return undefined
    }
  }
}
