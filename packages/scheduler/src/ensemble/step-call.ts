import type { Parameters, Sequence } from '@consort/protocol'
import type { Failure } from '@consort/tensor'
import { CANCELLED, discard, type Call, type Caller, type CallFailure, type Response, type Submitted } from '../call.ts'
import type { Dependent, Wait } from '../deadlock.ts'
import type { List, ListNode } from '../list.ts'
import { ChainSpan, traced, type Span } from '../span.ts'
import { totalUs } from '../statistics.ts'
import { rowsOf } from '../validate.ts'
import { dispatch } from './dispatch.ts'
import type { EntrancePlace } from './entrance.ts'
import { Frame } from './frame.ts'
import type { Run } from './run.ts'
import type { Stage } from './stage.ts'
import { describeStep, type WiredStep } from './wiring.ts'

/** One step for one frame: it waits for the step's permit, calls the model, and puts what comes back in its place. */
export class StepCall implements Caller, Dependent {
  readonly #run: Run
  readonly #stage: Stage
  readonly #frame: Frame
  readonly #wired: WiredStep
  readonly #siblings: List<StepCall>
  readonly #node: ListNode<StepCall>
  readonly #span: Span | undefined
  /** Set while it waits for a permit. */
  #place: EntrancePlace<StepCall> | undefined
  #permit: ListNode<StepCall> | undefined
  #submitted: Submitted | undefined
  #launchedUs = 0
  #permitWaitUs = 0
  /** What an earlier step has put in place of the request's sequence. */
  #override: Sequence | undefined
  #hasReceived = false

  /** It is among `siblings` until it ends. */
  constructor(run: Run, stage: Stage, frame: Frame, wired: WiredStep, siblings: List<StepCall>) {
    this.#run = run
    this.#stage = stage
    this.#frame = frame
    this.#wired = wired
    this.#siblings = siblings
    this.#node = siblings.push(this)
    const parent = run.call.span
    const spanOf = (stepsAhead: number, agoUs = 0) => {
      const { model, step } = this.#lastToRun(stepsAhead)
      return parent!.child(model, step.number, agoUs)
    }
    this.#span = parent && (wired.onward.length > 0 ? new ChainSpan(spanOf) : spanOf(0))
  }

  get reader(): Dependent | undefined {
    return this.#wired.isProducer ? this.#stage.next : undefined
  }

  get stepNumber(): number {
    return this.#wired.step.number
  }

  get isWaiting(): boolean {
    return this.#place !== undefined || Boolean(this.#submitted?.isWaiting)
  }

  /** A call that holds a permit does not wait for the item ahead, which may need that permit. */
  canWait(): boolean {
    return !this.#permit && !this.#wired.isProducer && this.#stage.isBehind(this.#frame)
  }

  launch(): void {
    const { step } = this.#wired
    // A step that has no rows calls nobody.
    const permits = this.#frame.selectionOf(step.scope)?.rows.length === 0 ? undefined : this.#wired.permits
    this.#run.hold()
    this.#launchedUs = this.#run.context.clock.nowUs()
    this.#permit = permits?.tryEnter(this)
    if (this.#permit || !permits) return this.#submit()
    this.#place = permits.wait(this)
    this.#stage.permitWaits++
    this.#span?.wait('permit')
  }

  start(permit: ListNode<StepCall>): void {
    this.#permit = permit
    this.#place = undefined
    this.#stage.permitWaits--
    this.#span?.wait(undefined)
    this.#permitWaitUs = this.#run.context.clock.nowUs() - this.#launchedUs
    this.#submit()
    this.#run.advance()
  }

  /** For when the run is over. Cancelling a stateful call ends its sequence, which only the client may ask for. */
  drop(): void {
    const { permits, stateful, isProducer } = this.#wired
    if (this.#place) {
      permits!.stopWaiting(this.#place)
      this.#place = undefined
      this.end()
    } else if (stateful.length === 0 || isProducer || this.#run.isCancelled) {
      this.#submitted?.cancel()
    }
  }

  waitsFor(): Wait {
    if (!this.#place) return { need: 'all', on: this.#submitted ? [this.#submitted] : [] }
    const wants = `a permit of ${describeStep(this.#wired.step)}`
    return { need: 'any', on: [...this.#wired.permits!.inside], wants }
  }

  respond(response: Response): void {
    const run = this.#run
    if (run.isOver) return discard(response)
    run.addCompute(response.compute)
    if (response.final && !response.error) this.#record(response)
    if (response.error) {
      response.credit?.()
      return this.fail(response.error)
    }
    if (!this.#wired.isProducer) {
      this.#write(this.#frame, response)
      this.#stage.onWritten(this.#frame)
    } else {
      this.#receive(response)
    }
    run.advance()
  }

  /** Overload ends the request at once. Any other failure takes its item's place, after the items before it. */
  fail(cause: CallFailure): void {
    const run = this.#run
    if (run.isOver) return
    run.stepTallies[this.#lastToRun(cause.stepsAhead).step.number]!.failed++
    const failure = this.#explain(cause)
    if (failure.code === 'UNAVAILABLE') return run.fail(failure)
    if (this.#wired.isProducer) this.#stage.next!.receiveFailure(failure)
    else this.#stage.onFailed(this.#frame, failure)
    run.advance()
  }

  end(): void {
    // It has ended already, unless the step never reached its model.
    this.#span?.end(CANCELLED)
    this.#siblings.remove(this.#node)
    if (this.#permit) this.#wired.permits!.leave(this.#permit)
    if (this.#wired.isProducer) this.#run.advance()
    this.#run.release()
  }

  #submit(): void {
    const run = this.#run
    if (run.isOver) return this.end()
    const { call } = run
    const wired = this.#wired
    const span = this.#span
    const override = (this.#override = this.#frame.sequenceOn(wired.inputs))
    const isStateful = wired.stateful.length > 0
    const sequence = override ?? (isStateful ? this.#stage.sequenceOf(this.#frame) : call.options.sequence)
    this.#submitted = this.#send({
      ticket: call.ticket,
      options: sequence === call.options.sequence ? call.options : { ...call.options, sequence },
      inputs: this.#frame.read(wired.inputs),
      outputs: wired.outputs,
      gpuOutputs: wired.gpuOutputs,
      isFirstStep: wired.readsOnlyRequest && call.isFirstStep,
      isFromScript: call.isFromScript,
      isPaced: run.isPaced,
      isLaterPiece: call.isLaterPiece,
      nesting: call.nesting,
      booking: isStateful && (!override || run.booking?.keepsFor(override, wired.stateful)) ? run.booking : undefined,
      onward: wired.onward,
      caller: span ? traced(this, span) : this,
      span,
    })
    // Submitting can reach a sibling step, and so end the run, before the call is known here.
    if (run.isOver) this.drop()
  }

  #send(call: Call): Submitted {
    const wired = this.#wired
    const rows = rowsOf(wired.model.config, call.inputs)
    if (wired.isPlain && rows > 0 && rows <= wired.mostRows) return wired.model.submit(call)
    return dispatch(wired, this.#frame, call, this.#run.context)
  }

  /** The one-shot outputs of a nested ensemble go to the step's own frame, which passes them on as any other value. */
  #receive(response: Response): void {
    const { outputs, streamed } = this.#wired
    const next = this.#stage.next!
    const hasOneShots = !this.#hasReceived && streamed.includes(false)
    this.#hasReceived = true
    if (hasOneShots) this.#write(this.#frame, response)
    const isItem = !response.final || outputs.some((index, port) => streamed[port] && response.outputs[index])
    next.receive(isItem ? this.#write(new Frame(next.layout), response) : undefined, response)
    if (hasOneShots) this.#stage.onWritten(this.#frame)
  }

  /** An item's frame gets the streamed outputs, and the step's own frame the others. */
  #write(frame: Frame, { outputs: tensors, parameters, stepsAhead }: Response): Frame {
    const { step, outputs, streamed } = this.#lastToRun(stepsAhead)
    const sequence =
      (parameters && overrideIn(parameters, this.#override ?? this.#run.call.options.sequence)) ?? this.#override
    const isItem = frame !== this.#frame
    step.outputs.forEach(({ slot }, port) => {
      if (streamed[port] === isItem) frame.write(slot, tensors[outputs[port]!], sequence)
    })
    return frame
  }

  /** Steps that ran ahead did not wait, and share the way to the worker and back. */
  #record({ queueUs = 0, stepsAhead, compute, computeOfEach }: Response): void {
    const { stepTallies, context } = this.#run
    const waitUs = this.#permitWaitUs + queueUs
    const busyUs = Math.max(context.clock.nowUs() - this.#launchedUs - waitUs, 0)
    if (stepsAhead === 0) return stepTallies[this.stepNumber]!.add(waitUs, busyUs)
    const shareUs = Math.max(busyUs - totalUs(compute), 0) / (stepsAhead + 1)
    for (let ahead = 0; ahead <= stepsAhead; ahead++) {
      const tally = stepTallies[this.#lastToRun(ahead).step.number]!
      tally.add(ahead === 0 ? waitUs : 0, totalUs(computeOfEach![ahead]!) + shareUs)
    }
  }

  #lastToRun(stepsAhead = 0): WiredStep {
    return stepsAhead === 0 ? this.#wired : this.#run.wiring.steps[this.#wired.onwardSteps[stepsAhead - 1]!]!
  }

  #explain({ code, message, input, stepsAhead }: CallFailure): Failure {
    const { step } = this.#lastToRun(stepsAhead)
    const port = step.inputs.find(({ name }) => name === input)
    const tensor = port ? `, reading tensor '${this.#run.wiring.plan.slots[port.slot]!.name}'` : ''
    return { code, message: `${describeStep(step)}${tensor}: ${message}` }
  }
}

/** A response may set the sequence for the steps that read it. A flag that it does not mention is then false. */
function overrideIn(parameters: Parameters, current: Sequence | undefined): Sequence | undefined {
  const { sequence_id: id, sequence_start: start, sequence_end: end } = parameters
  if (id === undefined && start === undefined && end === undefined) return undefined
  return { id: typeof id === 'boolean' ? 0 : (id ?? current?.id ?? 0), start: start === true, end: end === true }
}
