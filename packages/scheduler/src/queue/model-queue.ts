import type { ModelConfig } from '@consort/config'
import type { Parameters } from '@consort/protocol'
import type { Failure } from '@consort/tensor'
import { isFailure, type Backend, type Execution, type Outcome, type WorkSource } from '../backend.ts'
import { submitCached } from '../cache/lookup.ts'
import { CANCELLED, timedOut, type Call, type CallFailure, type Servable, type Submitted } from '../call.ts'
import type { Timer } from '../clock.ts'
import type { SchedulerContext } from '../context.ts'
import type { Credits } from '../credits.ts'
import { NO_WAIT, type Wait } from '../deadlock.ts'
import { Locality } from '../gpu/locality.ts'
import { List } from '../list.ts'
import { noteSteps } from '../span.ts'
import { Statistics, type ComputeTimes } from '../statistics.ts'
import type { RequestGroup, Ticket } from '../ticket.ts'
import { checkCall, rowsOf } from '../validate.ts'
import { decideBatch, type Batcher } from './batch.ts'
import { Entry, type EntryOwner } from './entry.ts'
import { Lanes, timeoutOf } from './lanes.ts'
import { decidePaddedBatch } from './padded-batch.ts'
import { paddedBytes } from './padded-bytes.ts'
import { RunningBatch, type BatchOwner } from './running.ts'
import { Turnstile } from './turnstile.ts'

/** How the sequence batcher makes a queue serve one of its instances. */
export interface InstanceOptions {
  readonly statistics: Statistics
  /** A member that is no entry is a filler. */
  readonly batcher: Batcher<Entry, Entry | Call> | undefined
  instanceLost(): void
  instanceRecovered(): void
}

/** Holds the calls to one model version until its backend has room, and batches them if the config says so. */
export class ModelQueue implements Servable, WorkSource, EntryOwner, BatchOwner {
  readonly config: ModelConfig
  readonly statistics: Statistics
  readonly chainable: Backend | undefined
  readonly streams = new List<Credits>()
  feedsItself = false
  readonly #isCached: boolean
  readonly #backend: Backend
  readonly #context: SchedulerContext
  readonly #lanes: Lanes<Entry>
  readonly #running = new List<RunningBatch>()
  readonly #ordering: Turnstile | undefined
  readonly #locality: Locality | undefined
  #batchTimer: { readonly dueUs: number; readonly timer: Timer } | undefined
  readonly #batcher: Batcher<Entry, Entry | Call> | undefined
  readonly #instance: InstanceOptions | undefined
  /** Set while a batch's callers hear. The calls that they make meanwhile can then form one batch again. */
  #deferred: { wake: boolean } | undefined
  readonly #enqueue = (call: Call): Entry => this.enqueue(call)
  readonly #wake = (): void => (this.#deferred ? void (this.#deferred.wake = true) : this.#backend.wake(this))

  constructor(config: ModelConfig, backend: Backend, context: SchedulerContext, instance?: InstanceOptions) {
    const { batching, maxBatchSize } = config
    this.config = config
    this.statistics = instance?.statistics ?? new Statistics(context.observerFor?.(config))
    this.#isCached = config.cached && context.cache !== undefined
    this.chainable = batching || config.decoupled || instance || this.#isCached ? undefined : backend
    this.#instance = instance
    this.#batcher =
      batching && maxBatchSize > 0
        ? (waiting, nowUs) =>
            config.padding
              ? decidePaddedBatch(waiting, batching, maxBatchSize, nowUs, config.padding)
              : decideBatch(waiting, batching, maxBatchSize, nowUs, config.ragged)
        : instance?.batcher
    this.#backend = backend
    this.#context = context
    this.#lanes = new Lanes(config.batching)
    this.#ordering = config.batching?.preserveOrdering && !config.decoupled ? new Turnstile() : undefined
    const owner = { config, evict: this.evict.bind(this), wake: this.#wake, wakeAt: this.#wakeAt.bind(this) }
    this.#locality = context.transfers && new Locality(owner, backend, context.transfers)
  }

  isReady(): boolean | Promise<boolean> {
    return this.#backend.isReady()
  }

  statefulFor(): [] {
    return []
  }

  takesOnGpu(): boolean {
    return this.#locality !== undefined && this.#backend.takesGpuTensors === true
  }

  callsToFill(rows: number): number {
    return this.#backend.capacity * (this.#batcher ? Math.max(Math.floor(this.config.maxBatchSize / rows), 1) : 1)
  }

  hasBacklog(calls: number): boolean {
    const { first, onTimeSize, hasOwnPolicy } = this.#lanes
    return !hasOwnPolicy && first !== undefined && onTimeSize >= Math.max(calls, this.callsToFill(first.rows))
  }

  reorder(): void {
    this.#lanes.reorder()
    this.#wake()
  }

  shed(tickets: ReadonlySet<Ticket>, failure: Failure): void {
    if (this.#lanes.hasOwnPolicy) return
    const isShed = (entry: Entry): boolean => entry.isDeferred && tickets.has(entry.call.ticket)
    this.#dropAll([...this.#lanes.inOrder()].filter(isShed), failure)
  }

  submit(call: Call): Submitted {
    return this.#isCached ? submitCached(this, call, this.#context, this.#enqueue) : this.enqueue(call)
  }

  enqueue(call: Call, arrivalUs = this.#context.clock.nowUs()): Entry {
    const level = this.#lanes.levelOf(call.options.priority)
    const entry = new Entry(this, call, rowsOf(this.config, call.inputs), level, arrivalUs)
    const refusal = checkCall(this.config, call.inputs) ?? this.#checkRoom(entry)
    if (refusal) {
      entry.drop(refusal, entry.arrivalUs)
    } else {
      call.span?.wait('queue')
      this.#lanes.add(entry)
      if (!entry.isLaterPiece) this.statistics.pending++
      this.#watchTimeout(entry)
      this.#locality?.prefetch(entry)
      this.#wake()
    }
    return entry
  }

  /** A rescheduled call has been admitted once, so nothing refuses it or times it out. Its span goes on computing. */
  requeue(entry: Entry): void {
    this.#lanes.add(entry)
    if (!entry.isLaterPiece) this.statistics.pending++
    this.#wake()
  }

  cancel(entry: Entry): void {
    entry.isCancelled = true
    if (entry.place) return this.evict(entry, CANCELLED)
    const { batch } = entry
    entry.fail(CANCELLED, this.#context.clock.nowUs())
    entry.stream?.cancel()
    if (batch?.node) this.#backend.interrupt(batch, batch.members.indexOf(entry))
    // A script hears of the cancellation before its calls fail, so that it knows its next call comes after it.
    if (batch?.abandoned) batch.cancelCalls()
  }

  evict(entry: Entry, failure: Failure): void {
    this.#leave(entry)
    entry.drop(failure, this.#context.clock.nowUs())
    // Those behind it may now make a batch.
    this.#wake()
    this.#context.budget.recheck()
  }

  instanceLost(): void {
    this.#instance?.instanceLost()
  }

  instanceRecovered(): void {
    this.#instance?.instanceRecovered()
  }

  waitInQueue({ call }: Entry): Wait {
    const group = this.#crowdedGroup(call, 0)
    const isPaused = group && call.ticket.number > group.youngestToStart()
    if (isPaused && this.#running.size < this.#backend.capacity) return { need: 'all', on: [group] }
    if (this.#running.size === 0 || this.#running.size < this.#backend.capacity) return NO_WAIT
    return { need: 'any', on: [...this.#running], wants: `an instance of model '${this.config.name}'` }
  }

  get hasWaiting(): boolean {
    return this.#lanes.first !== undefined
  }

  take(gpus: readonly number[] = []): Execution | undefined {
    if (this.#awaitsRescheduled) return undefined
    const members = this.#choose(gpus)
    if (!members) return undefined
    const padded = this.config.padding ? this.#chargePadding(members) : 0
    const batch = new RunningBatch(this, members, this.chainable !== undefined, this.#context)
    batch.paddedBytes = padded
    batch.node = this.#running.push(batch)
    // A script's call cannot wait for an earlier batch, which may be the one that made it.
    if (this.#ordering && !members.some(({ call }) => call.isFromScript)) batch.inTurn = this.#ordering.takeTurn()
    for (const entry of members) {
      if (entry.place) this.#leave(entry)
      entry.batch = batch
      if (entry.call.isFirstStep) entry.call.ticket.reserve(entry.call.ticket.group.expectedBytes)
      if (!entry.stream) entry.call.span?.taken(batch.rows)
    }
    return batch
  }

  finished(
    batch: RunningBatch,
    outcomes: readonly (Outcome | undefined)[],
    steps: readonly ComputeTimes[],
    parameters?: readonly (Parameters | undefined)[],
  ): void {
    const { members, inTurn = (action) => action() } = this.#takeOff(batch)
    if (steps[0]?.wasRetried) this.statistics.retriedBatches++
    if (steps.length > 1 || outcomes.some((outcome) => !outcome || !isFailure(outcome))) batch.record(steps[0])
    for (const { call, stream } of members) if (call.span && !stream) noteSteps(call.span, steps)
    inTurn(() => {
      const nowUs = this.#context.clock.nowUs()
      const deferred = members.length > 1 && !this.#deferred ? (this.#deferred = { wake: false }) : undefined
      members.forEach((entry, index) => {
        if (entry.stream) entry.leaveInstance(outcomes[index])
        else entry.settle(outcomes[index]!, parameters?.[index], steps, batch.turnUs, nowUs)
      })
      if (deferred) this.#deferred = undefined
      if (deferred?.wake || this.config.sequence?.isIterative) this.#wake()
      this.#context.budget.recheck()
    })
  }

  givenBack(batch: RunningBatch): void {
    const { members, inTurn } = this.#takeOff(batch)
    for (const { onGivenBack } of members) onGivenBack?.()
    const cancelled = members.filter(({ answered }) => answered)
    for (const entry of members.filter(({ answered }) => !answered)) {
      if (!entry.stream) entry.call.span?.wait('queue')
      this.#lanes.putBack(entry)
      if (!entry.isLaterPiece) this.statistics.pending++
      this.#watchTimeout(entry)
    }
    for (const entry of cancelled) entry.drop(CANCELLED, this.#context.clock.nowUs())
    inTurn?.(() => {})
    this.#wake()
    this.#context.budget.recheck()
  }

  failWaiting(failure: Failure): void {
    this.#dropAll([...this.#lanes.inOrder()], failure)
  }

  /** A backend asks for more before it reports a batch. Newcomers would then run in turn with that batch, and never in it. */
  get #awaitsRescheduled(): boolean {
    if (!this.config.sequence?.isIterative) return false
    return this.#deferred !== undefined || this.#running.size >= this.#backend.capacity
  }

  /** All leave the queue first, or the end of one would let the next start. */
  #dropAll(waiting: readonly Entry[], failure: Failure): void {
    for (const entry of waiting) this.#leave(entry)
    for (const entry of waiting) entry.drop(failure, this.#context.clock.nowUs())
  }

  #checkRoom({ level, isLaterPiece }: Entry): CallFailure | undefined {
    const { maxQueueSize } = this.#lanes.policyOf(level)
    if (maxQueueSize === 0 || isLaterPiece || this.#lanes.sizeOf(level) < maxQueueSize) return undefined
    return {
      code: 'UNAVAILABLE',
      message: `Exceeds maximum queue size of ${maxQueueSize} for model '${this.config.name}'`,
    }
  }

  #watchTimeout(entry: Entry): void {
    const policy = this.#lanes.policyOf(entry.level)
    const { options } = entry.call
    const timeoutUs = timeoutOf(policy, options.timeoutUs)
    if (timeoutUs === 0) return
    entry.timer = this.#context.clock.at(entry.arrivalUs + timeoutUs, () => {
      if (policy.timeoutAction === 'DELAY') this.#lanes.delay(entry)
      else this.evict(entry, timedOut(`in the queue of model '${this.config.name}'`, timeoutUs, options))
    })
  }

  #choose(gpus: readonly number[]): Entry[] | undefined {
    if (!this.#batcher) {
      let first = this.#lanes.first
      if (first && (this.#locality || this.#context.budget.isShort || this.#crowdedGroup(first.call, 0)))
        first = this.#runnable(gpus).next().value
      return first ? [first] : undefined
    }
    const decision = this.#batcher(this.#runnable(gpus), this.#context.clock.nowUs())
    if (decision.kind === 'wait') this.#wakeAt(decision.untilUs)
    if (decision.kind !== 'run') return undefined
    return decision.members.map((member) => (member instanceof Entry ? member : Entry.filler(this, member)))
  }

  /** Halves a batch until the budget has room for its padded inputs. A lone call needs none. */
  #chargePadding(members: Entry[]): number {
    const { budget } = this.#context
    let byteLength = paddedBytes(this.config, members)
    while (byteLength > 0 && budget.overflow(byteLength)) {
      members.length = Math.ceil(members.length / 2)
      byteLength = paddedBytes(this.config, members)
    }
    budget.charge(byteLength)
    return byteLength
  }

  /** Paused calls are left out first, so that they neither count as an instance's own work nor are downloaded for it. */
  #runnable(gpus: readonly number[]): Generator<Entry, undefined> {
    const unpaused = this.#unpaused()
    return this.#locality?.runnable(unpaused, gpus, this.#context.clock.nowUs()) ?? unpaused
  }

  *#unpaused(): Generator<Entry, undefined> {
    const { budget } = this.#context
    let crowded: RequestGroup | undefined
    let youngest = Infinity
    let starting = 0
    for (const entry of this.#lanes.inOrder()) {
      const { ticket, caller } = entry.call
      const group = this.#crowdedGroup(entry.call, starting)
      if (group && group !== crowded) youngest = (crowded = group).youngestToStart()
      if ((group && ticket.number > youngest) || (budget.isShortFor(ticket) && caller.canWait?.())) {
        budget.pause(this.#wake, group)
      } else {
        starting++
        yield entry
      }
    }
  }

  #crowdedGroup({ isFirstStep, ticket }: Call, starting: number): RequestGroup | undefined {
    return isFirstStep ? this.#context.budget.crowdedGroup(ticket, starting) : undefined
  }

  /** Instances on different GPUs wait for different calls, so the earliest time counts. */
  #wakeAt(dueUs: number): void {
    if (this.#batchTimer && this.#batchTimer.dueUs <= dueUs) return
    this.#batchTimer?.timer.cancel()
    const timer = this.#context.clock.at(dueUs, () => {
      this.#batchTimer = undefined
      this.#wake()
    })
    this.#batchTimer = { dueUs, timer }
  }

  #leave(entry: Entry): void {
    this.#lanes.remove(entry)
    if (!entry.isLaterPiece) this.statistics.pending--
    entry.timer?.cancel()
    if (this.hasWaiting) return
    this.#batchTimer?.timer.cancel()
    this.#batchTimer = undefined
  }

  #takeOff(batch: RunningBatch): RunningBatch {
    this.#running.remove(batch.node!)
    batch.node = undefined
    // No refund, which would start other work: the callers recheck the budget when they are done.
    if (batch.paddedBytes > 0) this.#context.budget.charge(-batch.paddedBytes)
    for (const entry of batch.members) if (!entry.stream) entry.batch = undefined
    return batch
  }
}
