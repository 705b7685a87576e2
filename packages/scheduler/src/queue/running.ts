import type { ModelConfig } from '@consort/config'
import type { Parameters, RequestOptions } from '@consort/protocol'
import type { Execution, Outcome, Outlet, Producer, ScriptCall, ScriptListener, Window } from '../backend.ts'
import { REQUEST_COST_BYTES } from '../budget.ts'
import type { Call, Link, Servable, Submitted } from '../call.ts'
import type { SchedulerContext } from '../context.ts'
import type { Credits } from '../credits.ts'
import type { Dependent, Wait } from '../deadlock.ts'
import { checkCallDepth, NOT_NESTED, type Nesting } from '../limits.ts'
import { List, type ListNode } from '../list.ts'
import type { Span } from '../span.ts'
import { NO_COMPUTE, type ComputeTimes, type Statistics } from '../statistics.ts'
import { callDetached, refuseCall } from './detached-call.ts'
import type { Entry } from './entry.ts'
import { CallStream, windowOf, withRoomForIteration } from './stream.ts'
import { Subcall } from './subcall.ts'

/** After this long without a response, a stream may be stuck behind another one that is paused on the same thread. */
const SILENCE_US = 1_000_000

export interface BatchOwner {
  readonly config: ModelConfig
  readonly statistics: Statistics
  /** The accounts of all the model's streams. */
  readonly streams: List<Credits>
  /** Set once one of them has been found on a cycle. The next is then not given time to show its silence. */
  feedsItself: boolean
  finished(
    batch: RunningBatch,
    outcomes: readonly (Outcome | undefined)[],
    steps: readonly ComputeTimes[],
    parameters?: readonly (Parameters | undefined)[],
  ): void
  givenBack(batch: RunningBatch): void
}

/** Calls that a backend has taken, and the calls that its script makes for them. */
export class RunningBatch implements Execution, Dependent {
  readonly members: readonly Entry[]
  readonly calls: readonly Call[]
  readonly onward: readonly Link[]
  /** Its place among the owner's batches. */
  node: ListNode<RunningBatch> | undefined
  /** Holds an action back until earlier batches have had theirs, where order is preserved. */
  inTurn: ((action: () => void) => void) | undefined
  readonly owner: BatchOwner
  readonly startUs: number
  /** When it started, or last sent a response. */
  activeUs: number
  turnUs: number
  /** What the budget counts for its padded inputs. */
  paddedBytes = 0
  readonly #context: SchedulerContext
  #subcalls: List<Subcall> | undefined
  #isCounted = false

  constructor(owner: BatchOwner, members: readonly Entry[], mayChain: boolean, context: SchedulerContext) {
    this.members = members
    this.calls = members.map(({ call }) => call)
    this.onward = mayChain ? members[0]!.call.onward : []
    this.owner = owner
    this.activeUs = this.turnUs = this.startUs = context.clock.nowUs()
    this.#context = context
  }

  get abandoned(): boolean {
    return this.members.every(({ answered }) => answered)
  }

  /** A script's call has one request's ticket, but may be for any request of the script's batch. */
  get mixesClients(): boolean {
    const { calls } = this
    return calls.length > 1 && calls.some(({ ticket, isFromScript }) => isFromScript || ticket !== calls[0]!.ticket)
  }

  get rows(): number {
    return this.members.reduce((sum, { rows }) => sum + rows, 0)
  }

  get isOver(): boolean {
    return this.members.every(({ hasEnded }) => hasEnded)
  }

  /** A stream can end before its execution does, and its client may then look. So the count can come before the times. */
  record(times = NO_COMPUTE): void {
    this.owner.statistics.recordExecution(this.rows, times, this.#isCounted ? 0 : 1)
    this.#isCounted = true
  }

  deadlineUs(call: number): number {
    return deadlineOf(this.members[call]!)
  }

  windowOf(call: number): Window {
    const window = windowOf(this.calls[call]!, this.#context.budget)
    return this.owner.config.sequence?.isIterative ? withRoomForIteration(window) : window
  }

  open(call: number, producer: Producer): Outlet {
    const entry = this.members[call]!
    const stream = (entry.stream = new CallStream(entry, this, producer, this.#context))
    if (entry.answered) stream.cancel()
    return stream
  }

  reschedule(call: number): void {
    this.members[call]!.isRescheduled = true
  }

  finish(
    outcomes: readonly (Outcome | undefined)[],
    steps: readonly ComputeTimes[],
    parameters?: readonly (Parameters | undefined)[],
  ): void {
    this.owner.finished(this, outcomes, steps, parameters)
  }

  giveBack(): void {
    this.owner.givenBack(this)
  }

  call(model: Servable, call: ScriptCall, listener: ScriptListener): Pick<Submitted, 'cancel'> {
    this.#context.cache?.noteScript(this.owner)
    // A script does not say which request of its batch a call is for, so the call serves them all.
    const open = this.members.filter(({ hasEnded }) => !hasEnded)
    if (open.length === 0) return callDetached(model, call, listener, this.#context)
    // A script may have to go on after a cancellation, to end a sequence for instance, so only earlier calls inherit it.
    const wanted = open.filter(({ isCancelled }) => !isCancelled)
    const parents = wanted.length > 0 ? wanted : open
    const { budget, limits } = this.#context
    const nesting = nestingBelow(call.isUnowned ? [] : parents)
    const refusal = checkCallDepth(nesting, model.config.name, limits) ?? budget.overflow(REQUEST_COST_BYTES)
    if (refusal) return refuseCall(call, listener, refusal)
    const { ticket, options: inherited } = parents[0]!.call
    const options = call.isUnowned ? call.options : this.#inherit(call.options, inherited.priority, parents)
    const subcall = new Subcall(ticket, listener, this, (this.#subcalls ??= new List()), this.#context)
    subcall.start(model, call, options, nesting, this.#spanAbove(call)?.child(model))
    return subcall
  }

  cancelCalls(): void {
    for (const subcall of [...(this.#subcalls ?? [])]) if (!subcall.isUnowned) subcall.cancel()
  }

  /** A script that does not say which request its call is for is taken to mean the first that is traced. */
  #spanAbove({ member, isUnowned }: ScriptCall): Span | undefined {
    if (member !== undefined) return this.calls[member]?.span
    return isUnowned ? undefined : this.members.find(isTraced)?.call.span
  }

  #inherit(options: RequestOptions, priority: number, parents: readonly Entry[]): RequestOptions {
    const deadlineUs = parents.reduce((latest, parent) => Math.max(latest, deadlineOf(parent)), 0)
    if (priority === 0 && deadlineUs === Infinity) return options
    const leftUs = Math.max(Math.ceil(deadlineUs - this.#context.clock.nowUs()), 1)
    const timeoutUs = Math.min(options.timeoutUs || Infinity, leftUs)
    return { ...options, priority: options.priority || priority, timeoutUs: timeoutUs === Infinity ? 0 : timeoutUs }
  }

  waitsFor(): Wait {
    // A script that has responses to read is not waiting for that call.
    const calls = [...(this.#subcalls ?? [])].filter(({ hasUnread }) => !hasUnread)
    const isSilent = this.#context.clock.nowUs() - this.activeUs >= SILENCE_US
    const streams =
      isSilent || this.owner.feedsItself
        ? [...this.owner.streams]
        : this.members.flatMap(({ stream }) => stream?.credits ?? [])
    return { need: 'all', on: [...calls, ...streams.filter(({ isOwing }) => isOwing)] }
  }
}

/** By the least nested of a batch, so that no request fails for the depth of another. */
function nestingBelow(parents: readonly Entry[]): Nesting {
  if (parents.length === 0) return NOT_NESTED
  let [scripts, pieces] = [Infinity, Infinity]
  for (const { call } of parents) {
    const above = call.nesting ?? NOT_NESTED
    scripts = Math.min(scripts, above.scripts + 1)
    pieces = Math.min(pieces, above.pieces)
  }
  return { scripts, pieces }
}

function isTraced({ call, hasEnded }: Entry): boolean {
  return call.span !== undefined && !hasEnded
}

function deadlineOf({ call, arrivalUs }: Entry): number {
  return arrivalUs + (call.options.timeoutUs || Infinity)
}
