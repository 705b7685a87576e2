import { toFailure, type Failure } from '@consort/tensor'
import type { Instance, InstanceCall, ModelSpec, Results, StepRun, Values } from '@consort/workers/host'
import { allocateWithin, type Step } from './step.ts'

export interface BuiltInSource<Settings> {
  readonly settings: Settings
  /** Of its model file, if it has one. */
  readonly path: string
  readonly budgetBytes: number
}

/** Takes a batch's requests one by one, so that each fails alone and none is padded to another's length. */
export class BuiltInInstance implements Instance {
  readonly #step: Step
  readonly #budgetBytes: number
  #spec!: ModelSpec

  constructor(step: Step, budgetBytes: number) {
    this.#step = step
    this.#budgetBytes = budgetBytes
  }

  start(spec: ModelSpec): void {
    this.#step.check?.(spec)
    this.#spec = spec
  }

  async run(calls: readonly InstanceCall[], run: StepRun): Promise<Results> {
    const results: Results = []
    run.enterModel()
    for (const call of calls) results.push(await this.#answer(call, run))
    run.leaveModel()
    return results
  }

  async #answer(call: InstanceCall, run: StepRun): Promise<Values | Failure> {
    const { name, inputs, outputs } = this.#spec
    const given = Object.fromEntries(inputs.map(({ name }, index) => [name, call.inputs[index]]))
    const wanted = Object.fromEntries(call.outputs.map((index) => [outputs[index]!.name, outputs[index]!.datatype]))
    try {
      const tensors = await this.#step.run(given, wanted, allocateWithin(this.#budgetBytes, run))
      return outputs.map(({ name }) => wanted[name] && tensors[name])
    } catch (error) {
      const { code, message } = toFailure(error)
      return { code, message: `model '${name}' failed: ${message}` }
    }
  }
}
