import type { Parameters } from '@consort/protocol'
import { releaseAll, type Failure, type TensorList } from '@consort/tensor'
import { isFailure, type Outcome } from '../backend.ts'
import { CANCELLED, isDeferred, type Call, type CallFailure, type Response, type Submitted } from '../call.ts'
import type { Timer } from '../clock.ts'
import { NO_WAIT, type Wait } from '../deadlock.ts'
import { addTimes, NO_COMPUTE, reasonOf, totalUs, type ComputeTimes, type Statistics } from '../statistics.ts'
import type { Candidate } from './batch.ts'
import type { Place, Waiter } from './lanes.ts'
import type { CallStream } from './stream.ts'
import type { RunningBatch } from './running.ts'

export interface EntryOwner {
  readonly statistics: Statistics
  cancel(entry: Entry): void
  evict(entry: Entry, failure: Failure): void
  requeue(entry: Entry): void
  waitInQueue(entry: Entry): Wait
}

/** A call inside a model's queue, from its arrival to its end. It tells the caller and keeps the statistics. */
export class Entry implements Submitted, Candidate, Waiter<Entry> {
  /** Each iteration of a rescheduled request has its own. */
  call: Call
  readonly rows: number
  readonly level: number
  readonly arrivalUs: number
  /** Set while it waits. */
  place: Place<Entry> | undefined
  timer: Timer | undefined
  /** Set from when a backend takes it. */
  batch: RunningBatch | undefined
  /** Set if the model answers it by sends. */
  stream: CallStream | undefined
  isCancelled = false
  /** Whether the execution that has it has asked to get it again. */
  isRescheduled = false
  hasEnded = false
  /** Comes if a backend turns out not to have started it. */
  onGivenBack: (() => void) | undefined
  readonly #owner: EntryOwner
  #answered = false
  #hasRun = false

  constructor(owner: EntryOwner, call: Call, rows: number, level: number, arrivalUs: number) {
    this.#owner = owner
    this.call = call
    this.rows = rows
    this.level = level
    this.arrivalUs = arrivalUs
  }

  /** A call that only takes up a row. Nobody hears of it, and it counts for nothing. */
  static filler(owner: EntryOwner, call: Call): Entry {
    const entry = new Entry(owner, call, 0, 0, 0)
    entry.#answered = entry.isCancelled = entry.hasEnded = true
    return entry
  }

  get inputs(): TensorList {
    return this.call.inputs
  }

  get isLaterPiece(): boolean {
    return this.call.isLaterPiece === true
  }

  get isDeferred(): boolean {
    return isDeferred(this.call)
  }

  get answered(): boolean {
    return this.#answered
  }

  get isWaiting(): boolean {
    return this.place !== undefined
  }

  cancel(): void {
    if (!this.#answered) this.#owner.cancel(this)
  }

  /** Fails it, unless it has begun to run. */
  forfeit(failure: Failure): void {
    if (this.place) this.#owner.evict(this, failure)
    else this.onGivenBack = () => this.fail(failure, this.arrivalUs)
  }

  waitsFor(): Wait {
    if (this.place) return this.#owner.waitInQueue(this)
    return this.batch ? { need: 'all', on: [this.batch] } : NO_WAIT
  }

  fail(failure: CallFailure, nowUs: number, reason = reasonOf(failure.code)): void {
    if (this.#answered) return
    this.#answered = true
    this.#owner.statistics.recordFailure(this.arrivalUs, nowUs, reason)
    this.call.caller.fail(failure)
  }

  /** Ends a call that no worker is reading. */
  drop(failure: CallFailure, nowUs: number): void {
    releaseAll(this.inputs)
    this.call.caller.dropped?.()
    this.fail(failure, nowUs)
    // A rescheduled call waits with its stream open.
    this.stream?.cancel()
    this.stream?.fail(failure)
    this.#end()
  }

  /** Ends a call that ran. */
  settle(
    outcome: Outcome,
    parameters: Parameters | undefined,
    steps: readonly ComputeTimes[],
    turnUs: number,
    nowUs: number,
  ): void {
    releaseAll(this.inputs)
    if (!this.#answered) this.#answer(outcome, parameters, steps, turnUs, nowUs)
    else if (!isFailure(outcome)) releaseAll(outcome)
    this.#end()
  }

  /** The execution of a streamed call is over. The call ends with that or with its stream, whichever is later. */
  leaveInstance(outcome: Outcome | undefined): void {
    releaseAll(this.inputs)
    if (outcome && isFailure(outcome)) this.stream!.abort(outcome)
    else if (outcome) this.stream!.send(outcome, true)
    this.#hasRun = true
    if (!this.stream!.isOpen) this.#end()
    else if (this.isRescheduled && !this.#answered) this.call.caller.rescheduled?.()
    else this.call.caller.leftInstance?.()
  }

  /** Makes it wait for its next iteration. */
  resume(call: Call): void {
    this.call = call
    this.#hasRun = this.isRescheduled = false
    this.#owner.requeue(this)
  }

  streamEnded(): void {
    if (this.place) this.#owner.evict(this, CANCELLED)
    else if (this.#hasRun) this.#end()
  }

  /** Gives a stream's last response. Its compute time runs from `startUs` until that was sent. */
  conclude(response: Response, startUs: number, sentUs: number, nowUs: number): void {
    this.#answered = true
    const compute = { ...NO_COMPUTE, inferUs: sentUs - startUs }
    this.#record(false, [compute], startUs, nowUs - sentUs)
    this.call.caller.respond({ ...response, compute, queueUs: startUs - this.arrivalUs })
  }

  #end(): void {
    if (this.hasEnded) return
    this.hasEnded = true
    this.batch = undefined
    this.call.caller.end()
  }

  #answer(
    outcome: Outcome,
    parameters: Parameters | undefined,
    steps: readonly ComputeTimes[],
    turnUs: number,
    nowUs: number,
  ): void {
    this.#answered = true
    const stepsAhead = Math.max(steps.length - 1, 0)
    const compute = steps.length === 1 ? steps[0]! : steps.reduce(addTimes, NO_COMPUTE)
    const latestUs = Math.max(nowUs - totalUs(compute), this.arrivalUs)
    const startUs = Math.min(turnUs, latestUs)
    const queueUs = startUs - this.arrivalUs
    this.#record(isFailure(outcome), steps, startUs, latestUs - startUs)
    const { caller, ticket } = this.call
    if (isFailure(outcome)) return caller.fail({ code: outcome.code, message: outcome.message, stepsAhead })
    ticket.noteOutputs(outcome)
    caller.respond({ outputs: outcome, final: true, parameters, stepsAhead, compute, computeOfEach: steps, queueUs })
  }

  /**
   * Steps that ran ahead on the worker count as requests to their own models that did not have to wait. They share
   * `overheadUs`, the way to the worker and back, which is neither queue nor compute time.
   */
  #record(failed: boolean, steps: readonly ComputeTimes[], startUs: number, overheadUs: number): void {
    let arrivalUs = this.arrivalUs
    for (let index = 0; index === 0 || index < steps.length; index++) {
      const { statistics } = index === 0 ? this.#owner : this.call.onward[index - 1]!.model
      const times = steps[index] ?? NO_COMPUTE
      const endUs = startUs + totalUs(times) + overheadUs / (steps.length || 1)
      if (failed && index >= steps.length - 1) {
        statistics.recordFailure(arrivalUs, endUs, 'BACKEND')
      } else {
        statistics.recordSuccess(this.rows, arrivalUs, endUs, startUs - arrivalUs, times)
        if (index > 0) statistics.recordExecution(this.rows, times)
      }
      arrivalUs = startUs = endUs
    }
  }
}
