import type { ModelConfig } from '@consort/config'
import { releaseAll, toFailure, type Failure } from '@consort/tensor'
import type { Budget } from '../budget.ts'
import { CANCELLED, timedOut, type Call, type CallFailure, type Response, type Submitted } from '../call.ts'
import type { Clock, Timer } from '../clock.ts'
import type { Wait } from '../deadlock.ts'
import type { ListNode } from '../list.ts'
import { toInnerForm, toOuterForm } from '../reshape.ts'
import { addTimes, NO_COMPUTE, type Statistics } from '../statistics.ts'
import { checkInputs, rowsOf } from '../validate.ts'
import type { Entrance } from './entrance.ts'
import { Frame } from './frame.ts'
import { describeStep, type WiredStep, type Wiring } from './wiring.ts'

/** What the runs of one ensemble version share. */
export interface RunHost {
  readonly config: ModelConfig
  readonly statistics: Statistics
  readonly entrance: Entrance<Run>
  readonly clock: Clock
  readonly budget: Budget
  /** The steps that `outputs` need, on the versions that are loaded now. Throws if one is gone. */
  wiringFor(outputs: readonly number[]): Wiring
}

type State =
  | { readonly kind: 'waiting'; readonly place: ListNode<Run>; readonly timer: Timer | undefined }
  | { readonly kind: 'running'; readonly wiring: Wiring; readonly frame: Frame; readonly startUs: number }
  /** Before it has been let in or told to wait, and once its outcome is known. Steps may still be running. */
  | { readonly kind: 'inactive' }

const INACTIVE: State = { kind: 'inactive' }

/**
 * One call to an ensemble. It holds its entrance permit until its last step has ended, even after it has failed. With
 * at most one call for each step in a run, the entrance limit therefore also bounds what is outstanding at any step.
 */
export class Run implements Submitted {
  readonly #host: RunHost
  readonly #call: Call
  readonly #arrivalUs: number
  readonly #stepCalls: Submitted[] = []
  #state = INACTIVE
  #permit: ListNode<Run> | undefined
  #compute = NO_COMPUTE
  /** Steps that have not ended, and one more while `start` is on the stack. */
  #outstanding = 0

  constructor(host: RunHost, call: Call) {
    this.#host = host
    this.#call = call
    this.#arrivalUs = host.clock.nowUs()
  }

  arrive(): void {
    const { config, entrance, clock, budget } = this.#host
    const refusal = checkInputs(config, this.#call.inputs)
    if (refusal) return this.#turnAway(refusal)
    const permit = entrance.tryEnter(this)
    if (permit) return this.start(permit)

    const { ticket } = this.#call
    const { timeoutUs } = this.#call.options
    const expire = (): void => this.#stop(timedOut(`at the entrance of ensemble '${config.name}'`, timeoutUs))
    const timer = timeoutUs > 0 ? clock.at(this.#arrivalUs + timeoutUs, expire) : undefined
    this.#state = { kind: 'waiting', place: entrance.wait(this), timer }
    ticket.entranceWaits++
    budget.recheck()
  }

  start(permit: ListNode<Run>): void {
    this.#permit = permit
    this.#endWait()
    this.#outstanding++
    const wiring = this.#findSteps()
    if (wiring) {
      const { config, clock } = this.#host
      const frame = new Frame(wiring)
      this.#state = { kind: 'running', wiring, frame, startUs: clock.nowUs() }
      const ready: number[] = []
      wiring.plan.inputSlots.forEach((slot, index) => {
        const input = this.#call.inputs[index]
        frame.write(slot, input && toInnerForm(config, config.inputs[index]!, input), ready)
      })
      this.#advance(ready)
    }
    this.#stepEnded()
  }

  cancel(): void {
    this.#stop(CANCELLED)
  }

  waitsFor(): Wait {
    const { entrance, config } = this.#host
    if (this.#state.kind !== 'waiting') return { need: 'all', on: this.#stepCalls }
    return { need: 'any', on: [...entrance.inside], wants: `a permit of ensemble '${config.name}'` }
  }

  #findSteps(): Wiring | undefined {
    try {
      return this.#host.wiringFor(this.#call.outputs)
    } catch (error) {
      releaseAll(this.#call.inputs)
      this.#report(this.#inEnsemble(toFailure(error)))
      return undefined
    }
  }

  #advance(ready: readonly number[]): void {
    for (const at of ready) this.#launch(at)
    if (this.#state.kind === 'running' && this.#state.frame.hasAllOutputs) this.#respond(this.#state)
  }

  #launch(at: number): void {
    if (this.#state.kind !== 'running') return
    const { wiring, frame } = this.#state
    const wired = wiring.steps[at]!
    const lastToRun = (stepsAhead = 0): WiredStep => wiring.steps[wired.onwardSteps[stepsAhead - 1] ?? at]!
    this.#outstanding++
    const submitted = wired.model.submit({
      ticket: this.#call.ticket,
      options: this.#call.options,
      inputs: frame.read(wired.inputs),
      outputs: wired.outputs,
      isFirstStep: wired.readsOnlyRequest && this.#call.isFirstStep,
      isFromScript: this.#call.isFromScript,
      isPaced: false,
      onward: wired.onward,
      caller: {
        respond: (response) => this.#stepResponded(lastToRun(response.stepsAhead), response),
        fail: (failure) => this.#stop(this.#inEnsemble(atStep(failure, lastToRun(failure.stepsAhead), wiring))),
        end: () => this.#stepEnded(),
      },
    })
    // Submitting can reach a sibling step, and so end this run, before the call is known here.
    if (this.#state === INACTIVE) submitted.cancel()
    else this.#stepCalls.push(submitted)
  }

  #stepResponded({ step, outputs }: WiredStep, response: Response): void {
    if (this.#state.kind !== 'running') return releaseAll(response.outputs)
    const { frame } = this.#state
    this.#compute = addTimes(this.#compute, response.compute)
    const ready: number[] = []
    step.outputs.forEach(({ slot }, port) => frame.write(slot, response.outputs[outputs[port]!], ready))
    this.#advance(ready)
  }

  #stepEnded(): void {
    if (--this.#outstanding > 0) return
    this.#host.entrance.leave(this.#permit!)
    this.#call.caller.end()
  }

  #respond({ wiring, frame, startUs }: State & { kind: 'running' }): void {
    const { config, statistics, clock } = this.#host
    const inner = frame.read(wiring.outputs)
    let outputs
    try {
      outputs = inner.map((tensor, index) => {
        const spec = config.outputs[index]!
        return tensor && spec.reshape ? toOuterForm(config, spec, tensor) : tensor
      })
    } catch (error) {
      releaseAll(inner)
      return this.#stop(toFailure(error))
    }
    this.#state = INACTIVE
    const rows = rowsOf(config, this.#call.inputs)
    statistics.recordSuccess(rows, this.#arrivalUs, clock.nowUs(), startUs - this.#arrivalUs, this.#compute)
    statistics.recordExecution(rows, this.#compute)
    this.#call.caller.respond({ outputs, final: true, parameters: undefined, stepsAhead: 0, compute: this.#compute })
  }

  /** Fails the request now, without waiting for steps that are running. */
  #stop(failure: Failure): void {
    const state = this.#state
    if (state.kind === 'waiting') {
      this.#host.entrance.stopWaiting(state.place)
      this.#endWait()
      this.#turnAway(failure)
    } else if (state.kind === 'running') {
      this.#state = INACTIVE
      state.frame.clear()
      this.#report(failure)
      for (const call of this.#stepCalls) call.cancel()
    }
    this.#host.budget.recheck()
  }

  #endWait(): void {
    if (this.#state.kind !== 'waiting') return
    this.#state.timer?.cancel()
    this.#state = INACTIVE
    this.#call.ticket.entranceWaits--
  }

  #turnAway(failure: CallFailure): void {
    releaseAll(this.#call.inputs)
    this.#report(failure)
    this.#call.caller.end()
  }

  #report(failure: CallFailure): void {
    this.#host.statistics.recordFailure(this.#arrivalUs, this.#host.clock.nowUs())
    this.#call.caller.fail(failure)
  }

  #inEnsemble({ code, message }: Failure): Failure {
    return { code, message: `in ensemble '${this.#host.config.name}', ${message}` }
  }
}

function atStep({ code, message, input }: CallFailure, { step }: WiredStep, { plan }: Wiring): Failure {
  const port = step.inputs.find(({ name }) => name === input)
  const tensor = port ? `, reading tensor '${plan.slots[port.slot]!.name}'` : ''
  return { code, message: `${describeStep(step)}${tensor}: ${message}` }
}
