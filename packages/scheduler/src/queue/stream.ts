import type { Parameters } from '@consort/protocol'
import { releaseAll, type Failure } from '@consort/tensor'
import { isFailure, type Outcome, type Outlet, type Producer, type Window } from '../backend.ts'
import type { Budget } from '../budget.ts'
import { flagsOnly, type Call, type Response } from '../call.ts'
import type { SchedulerContext } from '../context.ts'
import { NO_WAIT, type Breakable, type Wait } from '../deadlock.ts'
import type { ListNode } from '../list.ts'
import { NO_COMPUTE } from '../statistics.ts'
import type { Entry } from './entry.ts'
import type { RunningBatch } from './running.ts'

/** Enough that a producer of small items never waits for a round trip. */
const WINDOW_ITEMS = 64
/** What is sent on credit cannot be held back when memory runs short, so it is a small share of the budget. */
const WINDOW_SHARE = 1 / 1024

export function windowOf({ isPaced }: Call, budget: Budget): Window {
  return { items: isPaced ? 1 : WINDOW_ITEMS, bytes: Math.floor(budget.limitBytes * WINDOW_SHARE) }
}

/** Carries one call's responses from its model to its caller, and the caller's credit back. */
export class CallStream implements Outlet, Breakable {
  readonly givesWay = true
  isOpen = true
  readonly #entry: Entry
  readonly #batch: RunningBatch
  readonly #producer: Producer
  readonly #context: SchedulerContext
  /** Sends for which the producer has had no credit. */
  #owed = 0
  /** Responses for which the caller has given none. */
  #unread = 0
  /** How many of those the producer is credited for all the same. */
  #advance = 0
  #watched: { readonly here: ListNode<CallStream>; readonly everywhere: ListNode<Breakable> } | undefined

  constructor(entry: Entry, batch: RunningBatch, producer: Producer, context: SchedulerContext) {
    this.#entry = entry
    this.#batch = batch
    this.#producer = producer
    this.#context = context
  }

  get isPaused(): boolean {
    return this.#owed > 0
  }

  send(outcome: Outcome, final: boolean, parameters?: Parameters): void {
    const { decoupled } = this.#batch.owner.config
    final ||= !decoupled
    this.#owed++
    if (this.#entry.answered) {
      if (!isFailure(outcome)) releaseAll(outcome)
    } else if (final && isFailure(outcome)) {
      this.fail(outcome)
    } else {
      if (decoupled) this.#unread++
      const response = {
        final,
        parameters,
        stepsAhead: 0,
        compute: NO_COMPUTE,
        credit: decoupled ? this.#credit : undefined,
      }
      this.#respond(
        isFailure(outcome) ? { ...response, outputs: [], error: outcome } : { ...response, outputs: outcome },
      )
    }
    this.#pay()
    if (final) this.#end()
  }

  close(): void {
    const { decoupled, name } = this.#batch.owner.config
    if (!decoupled) return this.fail({ code: 'INTERNAL', message: `model '${name}' ended a request with no response` })
    if (!this.#entry.answered) this.#respond(flagsOnly(NO_COMPUTE))
    this.#end()
  }

  fail({ code, message }: Failure): void {
    this.#entry.fail({ code, message }, this.#context.clock.nowUs())
    this.#end()
  }

  /** For when the call has been cancelled. */
  cancel(): void {
    if (this.isOpen) this.#producer.cancel()
    this.#advance = Infinity
    this.#pay()
  }

  waitsFor(): Wait {
    const { reader } = this.#entry.call.caller
    return reader ? { need: 'all', on: [reader] } : NO_WAIT
  }

  /** Its reader needs what the paused producer holds. So the producer runs on, as far as the byte budget lets it. */
  break(): void {
    this.#advance = 2 * this.#unread
    this.#pay()
  }

  readonly #credit = (): void => {
    this.#unread--
    this.#pay()
  }

  #respond(response: Response): void {
    const nowUs = (this.#batch.activeUs = this.#context.clock.nowUs())
    if (response.final) this.#entry.conclude(response, this.#batch.startUs, nowUs)
    else this.#entry.call.caller.respond(response)
  }

  #pay(): void {
    while (this.#owed > Math.max(this.#unread - this.#advance, 0)) {
      this.#owed--
      this.#producer.credit()
    }
    const { paused } = this.#batch.owner
    const { deadlocks } = this.#context
    if (this.isPaused) {
      this.#watched ??= { here: paused.push(this), everywhere: deadlocks.add(this) }
    } else if (this.#watched) {
      paused.remove(this.#watched.here)
      deadlocks.remove(this.#watched.everywhere)
      this.#watched = undefined
    }
  }

  #end(): void {
    if (!this.isOpen) return
    this.isOpen = false
    this.#entry.streamEnded()
    this.#context.budget.recheck()
  }
}
