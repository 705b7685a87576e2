import type { ModelConfig } from '@consort/config'
import { releaseAll, toFailure, type Failure, type TensorList } from '@consort/tensor'
import { CANCELLED, flagsOnly, isDeferred, timedOut, type Call, type CallFailure, type Submitted } from '../call.ts'
import type { Timer } from '../clock.ts'
import type { SchedulerContext } from '../context.ts'
import { Credits } from '../credits.ts'
import type { Breakable, Wait } from '../deadlock.ts'
import type { ListNode } from '../list.ts'
import { toInnerForm } from '../reshape.ts'
import { Rounds } from '../rounds.ts'
import { Booking, type Guest } from '../sequence/booking.ts'
import { addTimes, NO_COMPUTE, reasonOf, type ComputeTimes, type Statistics } from '../statistics.ts'
import { checkCall, rowsOf } from '../validate.ts'
import type { Entrance, EntrancePlace } from './entrance.ts'
import { Frame } from './frame.ts'
import { parametersOf, takeOutputs } from './outputs.ts'
import { Stage } from './stage.ts'
import type { StepCall } from './step-call.ts'
import type { StepTally } from './step-load.ts'
import type { Wiring } from './wiring.ts'

/** What the runs of one ensemble version share. */
export interface RunHost {
  readonly config: ModelConfig
  readonly statistics: Statistics
  readonly entrance: Entrance<Run>
  readonly context: SchedulerContext
  /** By the step's number. */
  readonly stepTallies: readonly StepTally[]
  /** The steps that `outputs` need, and in a sequence the stateful ones, on the loaded versions. Throws if one is gone. */
  wiringFor(outputs: readonly number[], isInSequence: boolean, gpuOutputs?: readonly number[]): Wiring
}

type State =
  /** Until it has its sequence's slots. */
  | { readonly kind: 'arrived' }
  | {
      readonly kind: 'waiting'
      readonly place: EntrancePlace<Run>
      readonly timer: Timer | undefined
      readonly watched: ListNode<Breakable> | undefined
    }
  | { readonly kind: 'running'; readonly startUs: number }
  /** Its outcome is known. Steps may still be running. */
  | { readonly kind: 'over' }

const ARRIVED: State = { kind: 'arrived' }
const OVER: State = { kind: 'over' }

/** One call to an ensemble. It holds its entrance permit until its last step has ended, even after it has failed. */
export class Run implements Submitted, Guest, Breakable {
  readonly call: Call
  readonly context: SchedulerContext
  /** Set once it has a booking or a permit. */
  wiring!: Wiring
  booking: Booking | undefined
  /** Set once it streams. */
  credits: Credits | undefined
  isCancelled = false
  readonly #host: RunHost
  readonly #arrivalUs: number
  #state = ARRIVED
  #permit: ListNode<Run> | undefined
  #stage: Stage | undefined
  /** The request's own frame, while it has outputs for the first response of a stream. */
  #oneShot: Frame | undefined
  #compute = NO_COMPUTE
  /** Steps that have not ended, and one more until the caller has heard the outcome. */
  #holds = 1
  readonly #rounds = new Rounds(() => this.isOver || this.#stage?.advance())

  constructor(host: RunHost, call: Call) {
    this.#host = host
    this.call = call
    this.context = host.context
    this.#arrivalUs = host.context.clock.nowUs()
    host.statistics.pending++
  }

  get isOver(): boolean {
    return this.#state === OVER
  }

  get isWaiting(): boolean {
    return this.#state === ARRIVED || this.#state.kind === 'waiting'
  }

  get stepTallies(): readonly StepTally[] {
    return this.#host.stepTallies
  }

  /** Whether `max_inflight_requests` applies, its own or that of an ensemble around it. */
  get isPaced(): boolean {
    return this.call.isPaced || this.wiring.plan.maxInflightRequests > 0
  }

  get hasUnread(): boolean {
    return this.credits?.isOwing ?? false
  }

  get mayRespond(): boolean {
    return this.#oneShot?.hasAllOutputs ?? true
  }

  arrive(): void {
    const refusal = checkCall(this.#host.config, this.call.inputs)
    if (refusal) return this.#stop(refusal)
    if (!this.call.options.sequence) return this.proceed()
    if (!this.#findSteps()) return
    if (this.wiring.stateful.length === 0) return this.proceed()
    this.booking = new Booking(this, this.#host, this.call, this.context)
    this.call.span?.wait('sequence')
    this.booking.book(this.wiring.stateful)
  }

  proceed(): void {
    if (this.#state !== ARRIVED) return this.advance()
    const { config, entrance } = this.#host
    const permit = entrance.tryEnter(this)
    if (permit) return this.start(permit)

    const { options } = this.call
    const { timeoutUs } = options
    const expire = (): void => this.#stop(timedOut(`at the entrance of ensemble '${config.name}'`, timeoutUs, options))
    const timer = timeoutUs > 0 ? this.context.clock.at(this.#arrivalUs + timeoutUs, expire) : undefined
    // Its sequence's earlier request may hold a permit until it hears from this one.
    const watched = this.booking && this.context.deadlocks.add(this)
    this.#state = { kind: 'waiting', place: entrance.wait(this, isDeferred(this.call)), timer, watched }
    this.call.span?.wait('entrance')
    this.call.ticket.waits++
    this.context.budget.recheck()
  }

  /** Goes to the back of the entrance, or of its deferred requests. */
  requeue(): void {
    const { entrance } = this.#host
    if (this.#state.kind !== 'waiting') return
    entrance.stopWaiting(this.#state.place)
    this.#state = { ...this.#state, place: entrance.wait(this, isDeferred(this.call)) }
  }

  start(permit: ListNode<Run>): void {
    const { config } = this.#host
    this.#permit = permit
    this.call.span?.wait(undefined)
    this.#become({ kind: 'running', startUs: this.context.clock.nowUs() })
    if (!this.booking && !this.#findSteps()) return
    const frame = new Frame(this.wiring.stages[0]!)
    if (this.wiring.oneShotOutputs.length > 0) this.#oneShot = frame
    this.wiring.plan.inputSlots.forEach((slot, index) => {
      const input = this.call.inputs[index]
      frame.write(slot, input && toInnerForm(config, config.inputs[index]!, input))
    })
    this.#stage = new Stage(this, this.wiring.stages)
    this.#stage.add(frame)
    this.advance()
  }

  calls(): StepCall[] {
    return this.#stage?.calls() ?? []
  }

  advance(): void {
    this.#rounds.run()
  }

  /** With no frame, the final flag goes alone, or with the one-shot outputs if no response has taken them. */
  respond(frame: Frame | undefined, final: boolean): void {
    const { config, statistics } = this.#host
    const oneShot = this.#oneShot
    let outputs: TensorList
    try {
      outputs = takeOutputs(config, this.wiring, frame, oneShot)
    } catch (error) {
      return this.#stop(toFailure(error))
    }
    this.#oneShot = undefined
    const parameters = parametersOf(this.wiring, frame, oneShot)
    const { caller } = this.call
    if (config.decoupled && !this.credits)
      statistics.observer?.firstResponse(this.context.clock.nowUs() - this.#arrivalUs)
    if (final) {
      const queueUs = this.#recordSuccess()
      const compute = this.#compute
      caller.respond(
        frame || oneShot
          ? { outputs, final, parameters, stepsAhead: 0, compute, queueUs }
          : { ...flagsOnly(compute), queueUs },
      )
      return this.#finish('succeeded')
    }
    const credits = (this.credits ??= new Credits(caller, this.context.deadlocks, () => this.#onCredit()))
    caller.respond({ outputs, final, parameters, stepsAhead: 0, compute: NO_COMPUTE, credit: credits.issue() })
    credits.settle()
  }

  fail({ code, message }: Failure): void {
    this.#stop({ code, message: `in ensemble '${this.#host.config.name}', ${message}` })
  }

  break(failure: Failure): void {
    this.fail(failure)
  }

  cancel(): void {
    if (this.isOver) return
    this.isCancelled = true
    this.#stop(CANCELLED)
  }

  addCompute(compute: ComputeTimes): void {
    if (compute !== NO_COMPUTE) this.#compute = addTimes(this.#compute, compute)
  }

  hold(): void {
    this.#holds++
  }

  release(): void {
    if (--this.#holds > 0) return
    if (this.#permit) this.#host.entrance.leave(this.#permit)
    this.call.caller.end()
  }

  waitsFor(): Wait {
    const { entrance, config } = this.#host
    if (this.#state.kind === 'waiting') {
      return { need: 'any', on: [...entrance.inside], wants: `a permit of ensemble '${config.name}'` }
    }
    const part = this.#state === ARRIVED ? this.booking : this.#stage
    return { need: 'all', on: part ? [part] : [] }
  }

  #findSteps(): boolean {
    try {
      const { outputs, options, gpuOutputs } = this.call
      this.wiring = this.#host.wiringFor(outputs, options.sequence !== undefined, gpuOutputs)
      return true
    } catch (error) {
      this.fail(toFailure(error))
      return false
    }
  }

  #onCredit(): void {
    if (this.isOver) return
    let last = this.#stage!
    while (last.next) last = last.next
    last.onTaken()
    this.advance()
  }

  /** Gives its time at the entrance. */
  #recordSuccess(): number {
    const { config, statistics } = this.#host
    const queueUs = (this.#state as State & { kind: 'running' }).startUs - this.#arrivalUs
    const rows = rowsOf(config, this.call.inputs)
    this.#become(OVER)
    statistics.recordSuccess(rows, this.#arrivalUs, this.context.clock.nowUs(), queueUs, this.#compute)
    statistics.recordExecution(rows, this.#compute)
    return queueUs
  }

  /** Fails the request now, without waiting for steps that are running. */
  #stop(failure: CallFailure): void {
    if (this.isOver) return
    if (this.#state.kind === 'waiting') this.#host.entrance.stopWaiting(this.#state.place)
    this.#become(OVER)
    if (!this.#stage) releaseAll(this.call.inputs)
    this.#host.statistics.recordFailure(this.#arrivalUs, this.context.clock.nowUs(), reasonOf(failure.code))
    this.call.caller.fail(failure)
    this.#finish(this.isCancelled ? 'cancelled' : 'failed')
    this.context.budget.recheck()
  }

  #finish(outcome: 'succeeded' | 'failed' | 'cancelled'): void {
    this.#stage?.clear()
    this.#oneShot?.clear()
    this.credits?.writeOff()
    this.booking?.end(outcome)
    this.release()
  }

  #become(state: State): void {
    if (this.#state.kind === 'waiting') {
      this.#state.timer?.cancel()
      if (this.#state.watched) this.context.deadlocks.remove(this.#state.watched)
      this.call.ticket.waits--
    }
    if (this.isWaiting && state.kind !== 'waiting') this.#host.statistics.pending--
    this.#state = state
  }
}
