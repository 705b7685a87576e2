import { isFailure, type Execution } from '@consort/scheduler'
import { releaseAll, toFailure, type Failure, type TensorRef } from '@consort/tensor'
import type { Environment, ScriptResponse } from '../pool/runner.ts'
import { ScriptCalls } from '../pool/script-calls.ts'
import type { PythonJob } from './job.ts'
import type { FromPython, ToPython, WireFailure, WireItem } from './protocol.ts'
import { inRegion, optionsOf, toWireTensor } from './wire.ts'

const DURING_WARMUP: Failure = { code: 'UNAVAILABLE', message: 'a model cannot call others during its warm-up' }

/** The calls that one Python process makes to other models, and their answers in the form that it reads. */
export class PythonCalls extends ScriptCalls {
  readonly #environment: Environment
  readonly #send: (message: ToPython) => void

  constructor(environment: Environment, send: (message: ToPython) => void) {
    super(environment)
    this.#environment = environment
    this.#send = send
  }

  infer(message: Extract<FromPython, { 0: 'infer' }>, job: PythonJob, execution: Execution | undefined): void {
    const [, call, , model, version, request] = message
    const [options, outputs] = [optionsOf(request), request.outputs.map(String)]
    const [isUnowned, streams] = [request.unowned === true, request.streams === true]
    const inputs = job.adopt(request.inputs)
    const asked = {
      model: String(model),
      version,
      options,
      inputs,
      outputs,
      isUnowned,
      streams,
      member: request.member,
    }
    if (execution) return this.make(call, execution, asked, (outcome) => this.#answer(call, outcome))
    releaseAll(inputs)
    this.#answer(call, DURING_WARMUP)
  }

  #answer(call: number, outcome: ScriptResponse | Failure): TensorRef[] {
    const shared: TensorRef[] = []
    const answer: WireItem | WireFailure = isFailure(outcome) ? plain(outcome) : this.#share(outcome, shared)
    this.#send(['answer', call, answer])
    return shared
  }

  /** A response that finds no room in the region reaches the script as an error in its place. */
  #share({ outputs, parameters, final, error }: ScriptResponse, shared: TensorRef[]): WireItem {
    const more = final ? undefined : true
    try {
      for (const output of outputs) shared.push(inRegion(output, this.#environment))
      const tensors = outputs.map(({ name }, at) => toWireTensor(name, shared[at]!))
      return { outputs: tensors, parameters, more, error: error && plain(error) }
    } catch (problem) {
      releaseAll(shared.splice(0))
      return { outputs: [], more, error: plain(toFailure(problem)) }
    } finally {
      releaseAll(outputs)
    }
  }
}

function plain({ code, message }: Failure): WireFailure {
  return { code, message }
}
