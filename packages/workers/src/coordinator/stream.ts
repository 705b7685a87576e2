import type { Parameters } from '@consort/protocol'
import { isFailure, type Outcome, type Outlet, type Producer, type Window } from '@consort/scheduler'
import { releaseAll, type Failure } from '@consort/tensor'
import type { Frame } from '../protocol/frames.ts'
import { CANCEL, CREDIT } from '../protocol/messages.ts'
import type { Work } from './contracts.ts'

/** The coordinator's end of one call that a worker answers with items. */
export class ItemStream implements Producer {
  /** `dropping` is for one that has failed here, until the worker hears of that and sends its final item. */
  state: 'open' | 'dropping' | 'ended' = 'open'
  readonly #address: readonly [job: number, call: number]
  readonly #sendSoon: (frame: () => Frame) => void
  readonly #window: Window
  readonly #outlet: Outlet
  /** Items for which the worker has had no credit, and at least their size. */
  #owedItems = 0
  #owedBytes = 0
  /** How many of those the scheduler has credited. */
  #earned = 0
  #isPaying = false

  /** `sendSoon` makes and sends a frame at the end of this turn of the event loop. */
  constructor(job: number, call: number, work: Work, sendSoon: (frame: () => Frame) => void) {
    this.#address = [job, call]
    this.#sendSoon = sendSoon
    this.#window = work.windowOf(call)
    this.#outlet = work.open(call, this)
  }

  /** No outcome is the final flag alone. */
  receive(outcome: Outcome | undefined, isFinal: boolean, parameters: Parameters | undefined): void {
    const isWanted = this.state === 'open'
    if (isFinal) this.state = 'ended'
    if (!isWanted) return outcome && !isFailure(outcome) ? releaseAll(outcome) : undefined
    if (!outcome) return this.#outlet.close()
    this.#owedItems++
    if (!isFailure(outcome)) for (const tensor of outcome) this.#owedBytes += tensor?.block.byteLength ?? 0
    this.#outlet.send(outcome, isFinal, parameters)
    this.#payIfNeeded()
  }

  /** Ends it for a reason that the worker does not know of. */
  fail(failure: Failure): void {
    if (this.state !== 'open') return
    this.cancel()
    this.state = 'dropping'
    this.#outlet.fail(failure)
  }

  credit(): void {
    this.#earned++
    this.#payIfNeeded()
  }

  cancel(): void {
    if (this.state === 'open') this.#sendSoon(() => ({ kind: CANCEL, words: this.#address }))
  }

  /** A producer that has half of its window left is not woken to hear of more. */
  #payIfNeeded(): void {
    const isShort = 2 * this.#owedItems >= this.#window.items || 2 * this.#owedBytes > this.#window.bytes
    if (this.state !== 'open' || this.#earned === 0 || !isShort || this.#isPaying) return
    this.#isPaying = true
    this.#sendSoon(this.#pay)
  }

  readonly #pay = (): Frame => {
    const count = this.#earned
    this.#isPaying = false
    this.#earned = 0
    this.#owedItems -= count
    if (this.#owedItems === 0) this.#owedBytes = 0
    return { kind: CREDIT, words: [...this.#address, count] }
  }
}
