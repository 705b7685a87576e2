import { isFailure, type Execution, type Outcome, type Outlet, type Producer } from '@consort/scheduler'
import type { Cancel, Credit } from './messages.ts'

/** The coordinator's end of the stream that answers one call of a thread's job. */
export class ThreadStream implements Producer {
  readonly #address: { readonly serial: number; readonly call: number }
  readonly #post: (message: Cancel | Credit) => void
  readonly #outlet: Outlet
  /** Credits go together, at the end of this turn of the event loop or once half of the window is free. */
  readonly #mostOwed: number
  #owed = 0
  #hasEnded = false

  constructor(execution: Execution, serial: number, call: number, post: (message: Cancel | Credit) => void) {
    this.#address = { serial, call }
    this.#post = post
    this.#mostOwed = execution.windowOf(call).items / 2
    this.#outlet = execution.open(call, this)
  }

  /** No outcome is the final flag alone. A failure always ends the stream. */
  receive(outcome: Outcome | undefined, final: boolean): void {
    if (outcome && isFailure(outcome)) {
      // The thread does not know of an item that found no room.
      if (!final) this.cancel()
      this.#hasEnded = true
      return this.#outlet.fail(outcome)
    }
    this.#hasEnded ||= final
    if (outcome) this.#outlet.send(outcome, final)
    else this.#outlet.close()
  }

  credit(): void {
    if (this.#hasEnded) return
    if (++this.#owed >= this.#mostOwed) this.#pay()
    else if (this.#owed === 1) setImmediate(this.#pay)
  }

  cancel(): void {
    if (this.#hasEnded) return
    this.#hasEnded = true
    this.#post({ kind: 'cancel', ...this.#address })
  }

  readonly #pay = (): void => {
    if (this.#owed > 0 && !this.#hasEnded) this.#post({ kind: 'credit', ...this.#address, count: this.#owed })
    this.#owed = 0
  }
}
