import type { Parameters, RequestOptions } from '@consort/protocol'
import { releaseAll } from '@consort/tensor'
import type { Execution, Outcome, ScriptCall } from '../backend.ts'
import { REQUEST_COST_BYTES } from '../budget.ts'
import { CANCELLED, type Call, type Caller, type Link, type Servable } from '../call.ts'
import type { SchedulerContext } from '../context.ts'
import type { Dependent, Wait } from '../deadlock.ts'
import { List, type ListNode } from '../list.ts'
import type { ComputeTimes } from '../statistics.ts'
import type { Entry } from './entry.ts'
import { Subcall } from './subcall.ts'

export interface BatchOwner {
  finished(
    batch: RunningBatch,
    outcomes: readonly Outcome[],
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
  readonly #owner: BatchOwner
  readonly #context: SchedulerContext
  #subcalls: List<Subcall> | undefined

  constructor(owner: BatchOwner, members: readonly Entry[], mayChain: boolean, context: SchedulerContext) {
    this.members = members
    this.calls = members.map(({ call }) => call)
    this.onward = mayChain ? members[0]!.call.onward : []
    this.#owner = owner
    this.#context = context
  }

  get abandoned(): boolean {
    return this.members.every(({ answered }) => answered)
  }

  finish(
    outcomes: readonly Outcome[],
    steps: readonly ComputeTimes[],
    parameters?: readonly (Parameters | undefined)[],
  ): void {
    this.#owner.finished(this, outcomes, steps, parameters)
  }

  giveBack(): void {
    this.#owner.givenBack(this)
  }

  call(model: Servable, call: ScriptCall, listener: Omit<Caller, 'end'>): void {
    // A script does not say which request of its batch a call is for, so the call serves them all.
    const parents = call.isUnowned ? this.members : this.members.filter(({ answered }) => !answered)
    const refusal = parents.length === 0 ? CANCELLED : this.#context.budget.overflow(REQUEST_COST_BYTES)
    if (refusal) {
      releaseAll(call.inputs)
      return listener.fail(refusal)
    }
    const { ticket, options: inherited } = parents[0]!.call
    const options = call.isUnowned ? call.options : this.#inherit(call.options, inherited.priority, parents)
    new Subcall(ticket, listener, (this.#subcalls ??= new List()), this.#context).start(model, call, options)
  }

  cancelCalls(): void {
    for (const subcall of [...(this.#subcalls ?? [])]) if (!subcall.isUnowned) subcall.cancel()
  }

  #inherit(options: RequestOptions, priority: number, parents: readonly Entry[]): RequestOptions {
    const deadlineUs = parents.reduce((latest, parent) => Math.max(latest, deadlineOf(parent)), 0)
    if (priority === 0 && deadlineUs === Infinity) return options
    const leftUs = Math.max(Math.ceil(deadlineUs - this.#context.clock.nowUs()), 1)
    const timeoutUs = Math.min(options.timeoutUs || Infinity, leftUs)
    return { ...options, priority: options.priority || priority, timeoutUs: timeoutUs === Infinity ? 0 : timeoutUs }
  }

  waitsFor(): Wait {
    return { need: 'all', on: [...(this.#subcalls ?? [])] }
  }
}

function deadlineOf({ call, arrivalUs }: Entry): number {
  return arrivalUs + (call.options.timeoutUs || Infinity)
}
