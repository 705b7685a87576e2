import type { Flat } from './codec.ts'
import type { ShortcutMemory } from './messages.ts'
import { Ring } from './ring.ts'

/** The coordinator's end of the rings to a thread that lingers after its jobs. `thread/lingerer.ts` is the other. */
export class Shortcut {
  readonly jobs = new Ring()
  readonly #reports = new Ring()
  readonly #tasksSent = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT))
  readonly #onReport: (report: Flat) => void
  #isClosed = false

  constructor(onReport: (report: Flat) => void) {
    this.#onReport = onReport
    this.#listen()
  }

  get memory(): ShortcutMemory {
    return { jobs: this.jobs.memory, reports: this.#reports.memory, tasksSent: this.#tasksSent }
  }

  /** Has the thread stop lingering, so that Piscina can give it the task that is about to be sent. */
  announceTask(): void {
    Atomics.add(this.#tasksSent, 0, 1)
    this.jobs.signal()
  }

  receivePending(): void {
    for (let report; (report = this.#reports.shift());) this.#onReport(report)
  }

  /** V8 keeps a waiter, and so all that it leads to, until it is woken. */
  close(): void {
    this.#isClosed = true
    this.#reports.signal()
  }

  readonly #listen = (): void => {
    if (this.#isClosed) return
    const seen = this.#reports.signals
    this.receivePending()
    const woken = this.#reports.waitAsync(seen)
    // Sockets get their turn before the reports that have come meanwhile.
    if (woken) void woken.then(this.#listen)
    else setImmediate(this.#listen)
  }
}
