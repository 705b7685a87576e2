import type { ModelConfig } from '@consort/config'
import type { Failure } from '@consort/tensor'
import { isFailure, type Backend, type Execution, type Outcome, type WorkSource } from '../backend.ts'
import type { Budget } from '../budget.ts'
import { CANCELLED, timedOut, type Call, type CallFailure, type Servable, type Submitted } from '../call.ts'
import type { Clock, Timer } from '../clock.ts'
import { Statistics, type ComputeTimes } from '../statistics.ts'
import { checkInputs, rowsOf } from '../validate.ts'
import { decideBatch } from './batch.ts'
import { Entry, type EntryOwner } from './entry.ts'
import { Lanes, timeoutOf } from './lanes.ts'
import { Turnstile } from './turnstile.ts'

/** Holds the calls to one model version until its backend has room, and batches them if the config says so. */
export class ModelQueue implements Servable, WorkSource, EntryOwner {
  readonly config: ModelConfig
  readonly statistics = new Statistics()
  readonly chainable: Backend | undefined
  readonly #backend: Backend
  readonly #clock: Clock
  readonly #budget: Budget
  readonly #lanes: Lanes<Entry>
  readonly #ordering: Turnstile | undefined
  #batchTimer: { readonly dueUs: number; readonly timer: Timer } | undefined
  readonly #wake = (): void => this.#backend.wake(this)

  constructor(config: ModelConfig, backend: Backend, clock: Clock, budget: Budget) {
    this.config = config
    this.chainable = config.batching ? undefined : backend
    this.#backend = backend
    this.#clock = clock
    this.#budget = budget
    this.#lanes = new Lanes(config.batching)
    this.#ordering = config.batching?.preserveOrdering ? new Turnstile() : undefined
  }

  get ready(): boolean {
    return this.#backend.ready
  }

  submit(call: Call): Submitted {
    const level = this.#lanes.levelOf(call.ticket.options.priority)
    const entry = new Entry(this, call, rowsOf(this.config, call.inputs), level, this.#clock.nowUs())
    const refusal = checkInputs(this.config, call.inputs) ?? this.#checkRoom(level)
    if (refusal) {
      entry.drop(refusal, entry.arrivalUs)
    } else {
      this.#lanes.add(entry)
      this.#watchTimeout(entry)
      this.#wake()
    }
    return entry
  }

  cancel(entry: Entry): void {
    if (entry.place) return this.#evict(entry, CANCELLED)
    const { execution } = entry
    entry.fail(CANCELLED, this.#clock.nowUs())
    if (execution?.calls.length === 1) this.#backend.interrupt(execution)
  }

  take(): Execution | undefined {
    const members = this.#choose()
    if (!members) return undefined
    const inTurn = this.#ordering?.takeTurn() ?? ((action) => action())
    const execution: Execution = {
      calls: members.map(({ call }) => call),
      onward: this.chainable ? members[0]!.call.onward : [],
      finish: (outcomes, steps) => inTurn(() => this.#finish(members, outcomes, steps)),
      giveBack: () => {
        this.#putBack(members)
        inTurn(this.#wake)
      },
    }
    for (const entry of members) {
      this.#leave(entry)
      entry.execution = execution
    }
    return execution
  }

  failWaiting(failure: Failure): void {
    const waiting = [...this.#lanes.inOrder()]
    for (const entry of waiting) this.#leave(entry)
    this.#wakeAt(undefined)
    for (const entry of waiting) entry.drop(failure, this.#clock.nowUs())
  }

  #checkRoom(level: number): CallFailure | undefined {
    const { maxQueueSize } = this.#lanes.policyOf(level)
    if (maxQueueSize === 0 || this.#lanes.sizeOf(level) < maxQueueSize) return undefined
    return {
      code: 'UNAVAILABLE',
      message: `Exceeds maximum queue size of ${maxQueueSize} for model '${this.config.name}'`,
    }
  }

  #watchTimeout(entry: Entry): void {
    const policy = this.#lanes.policyOf(entry.level)
    const timeoutUs = timeoutOf(policy, entry.call.ticket.options.timeoutUs)
    if (timeoutUs === 0) return
    entry.timer = this.#clock.at(entry.arrivalUs + timeoutUs, () => {
      if (policy.timeoutAction === 'DELAY') this.#lanes.delay(entry)
      else this.#evict(entry, timedOut(`in the queue of model '${this.config.name}'`, timeoutUs))
    })
  }

  #choose(): Entry[] | undefined {
    const youngest = this.#budget.youngestToStart()
    const waiting = youngest === Infinity ? this.#lanes.inOrder() : this.#unpaused(youngest)
    const { batching, maxBatchSize } = this.config
    if (!batching || maxBatchSize === 0) {
      const { value } = waiting.next()
      return value ? [value] : undefined
    }
    const decision = decideBatch(waiting, batching, maxBatchSize, this.#clock.nowUs())
    this.#wakeAt(decision.kind === 'wait' ? decision.untilUs : undefined)
    return decision.kind === 'run' ? decision.members : undefined
  }

  *#unpaused(youngest: number): Generator<Entry, void> {
    for (const entry of this.#lanes.inOrder()) {
      if (entry.call.isFirstStep && entry.call.ticket.number > youngest) this.#budget.pause(this.#wake)
      else yield entry
    }
  }

  #wakeAt(dueUs: number | undefined): void {
    if (dueUs === this.#batchTimer?.dueUs) return
    this.#batchTimer?.timer.cancel()
    this.#batchTimer = undefined
    if (dueUs === undefined) return
    const timer = this.#clock.at(dueUs, () => {
      this.#batchTimer = undefined
      this.#wake()
    })
    this.#batchTimer = { dueUs, timer }
  }

  #leave(entry: Entry): void {
    this.#lanes.remove(entry)
    entry.timer?.cancel()
  }

  #evict(entry: Entry, failure: Failure): void {
    this.#leave(entry)
    entry.drop(failure, this.#clock.nowUs())
    // Those behind it may now make a batch.
    this.#wake()
    this.#budget.recheck()
  }

  #putBack(members: readonly Entry[]): void {
    for (const entry of members) {
      entry.execution = undefined
      if (entry.answered) {
        entry.drop(CANCELLED, this.#clock.nowUs())
      } else {
        this.#lanes.putBack(entry)
        this.#watchTimeout(entry)
      }
    }
    this.#budget.recheck()
  }

  #finish(members: readonly Entry[], outcomes: readonly Outcome[], steps: readonly ComputeTimes[]): void {
    const nowUs = this.#clock.nowUs()
    let rows = 0
    for (const entry of members) {
      entry.execution = undefined
      rows += entry.rows
    }
    if (steps.length > 1 || !outcomes.every(isFailure)) this.statistics.recordExecution(rows, steps[0]!)
    members.forEach((entry, index) => entry.settle(outcomes[index]!, steps, nowUs))
    this.#budget.recheck()
  }
}
