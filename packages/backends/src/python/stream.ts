import type { Parameters } from '@consort/protocol'
import { isFailure, type Outcome, type Outlet, type Producer, type Window } from '@consort/scheduler'
import type { Failure } from '@consort/tensor'
import type { Work } from './order.ts'
import type { ToPython, WireCredit } from './protocol.ts'

/** Sends a process all the credit that its streams get in one turn of the event loop as one message. */
export class Creditor {
  readonly #due = new Set<PythonStream>()
  readonly #send: (message: ToPython) => void

  constructor(send: (message: ToPython) => void) {
    this.#send = send
  }

  add(stream: PythonStream): void {
    if (this.#due.size === 0) setImmediate(this.#pay)
    this.#due.add(stream)
  }

  cancel(job: number, request: number): void {
    this.#send(['cancel', job, request])
  }

  readonly #pay = (): void => {
    const credits = [...this.#due].filter(({ isOpen }) => isOpen).map((stream) => stream.takeCredit())
    this.#due.clear()
    if (credits.length > 0) this.#send(['credit', credits])
  }
}

/** One request that a process answers by sends. */
export class PythonStream implements Producer {
  isOpen = true
  readonly #job: number
  readonly #request: number
  readonly #creditor: Creditor
  readonly #window: Window
  readonly #outlet: Outlet
  /** Sends for which the process has had no credit, and at least their size. */
  #owedItems = 0
  #owedBytes = 0
  /** How many of those the scheduler has credited. */
  #earned = 0

  constructor(job: number, request: number, work: Work, creditor: Creditor) {
    this.#job = job
    this.#request = request
    this.#creditor = creditor
    this.#window = work.windowOf(request)
    this.#outlet = work.open(request, this)
  }

  send(outcome: Outcome, final: boolean, parameters: Parameters | undefined): void {
    this.isOpen = !final
    this.#owedItems++
    if (!isFailure(outcome)) for (const tensor of outcome) this.#owedBytes += tensor?.block.byteLength ?? 0
    this.#outlet.send(outcome, final, parameters)
    this.#payIfNeeded()
  }

  end(failure: Failure | undefined): void {
    this.isOpen = false
    if (failure) this.#outlet.fail(failure)
    else this.#outlet.close()
  }

  credit(): void {
    this.#earned++
    this.#payIfNeeded()
  }

  cancel(): void {
    if (this.isOpen) this.#creditor.cancel(this.#job, this.#request)
  }

  takeCredit(): WireCredit {
    const count = this.#earned
    this.#earned = 0
    this.#owedItems -= count
    if (this.#owedItems === 0) this.#owedBytes = 0
    return [this.#job, this.#request, count]
  }

  /** A producer that has half of its window left is not woken to hear of more. */
  #payIfNeeded(): void {
    const isShort = 2 * this.#owedItems >= this.#window.items || 2 * this.#owedBytes > this.#window.bytes
    if (this.isOpen && this.#earned > 0 && isShort) this.#creditor.add(this)
  }
}
