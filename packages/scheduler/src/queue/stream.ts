import type { Parameters } from '@consort/protocol'
import { releaseAll, type Failure } from '@consort/tensor'
import { isFailure, type Outcome, type Outlet, type Producer, type Window } from '../backend.ts'
import type { Budget } from '../budget.ts'
import { flagsOnly, type Call, type Response } from '../call.ts'
import type { SchedulerContext } from '../context.ts'
import { Credits } from '../credits.ts'
import type { ListNode } from '../list.ts'
import type { ResponseOutcome } from '../response-statistics.ts'
import { NO_COMPUTE } from '../statistics.ts'
import type { Entry } from './entry.ts'
import type { BatchOwner, RunningBatch } from './running.ts'

/** Enough that a producer of small items never waits for a round trip. */
const WINDOW_ITEMS = 64
/** What is sent on credit cannot be held back when memory runs short, so it is a small share of the budget. */
const WINDOW_SHARE = 1 / 1024
/** A GPU's budget is not known before its first use, and may be far smaller than the host's. */
const GPU_WINDOW_BYTES = 256 * 1024

export function windowOf({ isPaced, gpuOutputs }: Call, budget: Budget): Window {
  const bytes = Math.min(Math.floor(budget.limitBytes * WINDOW_SHARE), gpuOutputs?.length ? GPU_WINDOW_BYTES : Infinity)
  return { items: isPaced ? 1 : WINDOW_ITEMS, bytes }
}

/** An iterative request pauses between its iterations, since a send that waited would hold up the rest of its batch. */
export function withRoomForIteration({ items, bytes }: Window): Window {
  return { items: items + WINDOW_ITEMS, bytes: 2 * bytes }
}

/** Carries one call's responses from its model to its caller. */
export class CallStream implements Outlet {
  readonly credits: Credits
  isOpen = true
  readonly #entry: Entry
  readonly #owner: BatchOwner
  readonly #startUs: number
  readonly #producer: Producer
  readonly #context: SchedulerContext
  /** Its place among the model's streams, until it has ended and its producer is owed nothing. */
  #node: ListNode<Credits> | undefined
  #responses = 0
  #lastResponseUs: number
  /** At least the size of the responses that have had no credit. */
  #owedBytes = 0
  #onRoom: (() => void) | undefined
  #isCancelled = false

  /** It does not keep `batch`, through whose members a rescheduled request would keep every earlier batch alive. */
  constructor(entry: Entry, batch: RunningBatch, producer: Producer, context: SchedulerContext) {
    this.credits = new Credits(entry.call.caller, context.deadlocks, this.#onCredit)
    this.#entry = entry
    this.#owner = batch.owner
    this.#lastResponseUs = this.#startUs = batch.startUs
    this.#producer = producer
    this.#context = context
    this.#node = batch.owner.streams.push(this.credits)
  }

  send(outcome: Outcome, final: boolean, parameters?: Parameters): void {
    const { decoupled } = this.#owner.config
    final ||= !decoupled
    let credit: Response['credit']
    if (this.#entry.answered) {
      if (!isFailure(outcome)) releaseAll(outcome)
    } else if (final && isFailure(outcome)) {
      this.fail(outcome)
    } else {
      if (decoupled) credit = this.credits.issue()
      const [outputs, error] = isFailure(outcome) ? [[], outcome] : [outcome, undefined]
      this.#entry.call.ticket.noteOutputs(outputs)
      for (const output of outputs) this.#owedBytes += output?.block.byteLength ?? 0
      this.#respond({ outputs, final, parameters, stepsAhead: 0, compute: NO_COMPUTE, credit, error })
    }
    if (credit) this.credits.settle()
    else this.#producer.credit()
    if (final) this.#end()
  }

  close(): void {
    const { decoupled, name } = this.#owner.config
    if (!decoupled) return this.fail({ code: 'INTERNAL', message: `model '${name}' ended a request with no response` })
    if (!this.#entry.answered) this.#respond(flagsOnly(NO_COMPUTE))
    this.#end()
  }

  fail({ code, message }: Failure): void {
    const nowUs = this.#context.clock.nowUs()
    if (!this.#entry.answered) this.#record('fail', nowUs)
    this.#entry.fail({ code, message }, nowUs, 'BACKEND')
    this.#end()
    this.credits.writeOff()
  }

  /** For when the call has been cancelled. */
  cancel(): void {
    if (this.isOpen && !this.#isCancelled) {
      this.#isCancelled = true
      this.#record('cancel', this.#context.clock.nowUs())
      this.#producer.cancel()
    }
    this.credits.writeOff()
  }

  /** Ends it for a reason that its producer does not know of. */
  abort(failure: Failure): void {
    if (this.isOpen) this.#producer.cancel()
    this.fail(failure)
  }

  /** Calls back once the reader is less than a window behind, unless the call has been answered by then. */
  whenRoom(callback: () => void): void {
    this.#onRoom = callback
    this.#checkRoom()
  }

  #checkRoom(): void {
    const onRoom = this.#onRoom
    if (!onRoom || this.#entry.answered) return
    const { items, bytes } = windowOf(this.#entry.call, this.#context.budget)
    if (this.credits.owed >= items || this.#owedBytes > bytes) return
    this.#onRoom = undefined
    onRoom()
  }

  readonly #onCredit = (): void => {
    this.#owner.feedsItself ||= this.credits.wasLetGo
    if (!this.credits.isOwing) this.#owedBytes = 0
    this.#producer.credit()
    this.#leaveIfDone()
    this.#checkRoom()
  }

  #respond(response: Response): void {
    const batch = this.#entry.batch!
    const nowUs = (batch.activeUs = this.#context.clock.nowUs())
    this.#record(response.error ? 'fail' : response.flagsOnly ? 'empty_response' : 'success', nowUs)
    if (!response.final) return this.#entry.call.caller.respond(response)
    batch.record()
    this.#entry.conclude(response, this.#startUs, nowUs, this.#context.clock.nowUs())
  }

  #record(outcome: ResponseOutcome, nowUs: number): void {
    const { config, statistics } = this.#owner
    if (!config.decoupled) return
    if (this.#responses === 0 && outcome !== 'cancel') statistics.observer?.firstResponse(nowUs - this.#entry.arrivalUs)
    statistics.responses.add(this.#responses++, outcome, nowUs - this.#lastResponseUs)
    this.#lastResponseUs = nowUs
  }

  #end(): void {
    if (!this.isOpen) return
    this.isOpen = false
    this.#leaveIfDone()
    this.#entry.streamEnded()
    this.#context.budget.recheck()
  }

  #leaveIfDone(): void {
    if (this.isOpen || this.credits.isOwing || !this.#node) return
    this.#owner.streams.remove(this.#node)
    this.#node = undefined
  }
}
