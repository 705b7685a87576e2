import type { BuiltInSettings, ModelConfig } from '@consort/config'
import { toFailure, type Failure } from '@consort/tensor'
import type { Instance, InstanceCall, Results, Stopwatch, Values } from '../thread/instance.ts'
import { openDecoder } from './decode.ts'
import { openEncoder } from './encode.ts'
import { openImage } from './image.ts'
import { poolStep } from './pool.ts'
import { allocateWithin, type Allocate, type Step } from './step.ts'
import { topKStep } from './top-k.ts'

export interface BuiltInSource {
  readonly settings: BuiltInSettings
  /** Of a tokenizer's file. */
  readonly path: string
  readonly labels: readonly string[] | undefined
  readonly budgetBytes: number
}

export async function openBuiltIn(source: BuiltInSource): Promise<Instance> {
  return new BuiltInInstance(await openStep(source), allocateWithin(source.budgetBytes))
}

function openStep({ settings, path, labels }: BuiltInSource): Step | Promise<Step> {
  switch (settings.kind) {
    case 'encode':
      return openEncoder(path, settings)
    case 'decode':
      return openDecoder(path, settings)
    case 'image':
      return openImage(settings)
    case 'pool':
      return poolStep(settings)
    case 'top_k':
      return topKStep(settings, labels)
  }
}

/** Takes a batch's requests one by one, so that each fails alone and none is padded to another's length. */
class BuiltInInstance implements Instance {
  readonly file = undefined
  readonly #step: Step
  readonly #allocate: Allocate
  #config!: ModelConfig

  constructor(step: Step, allocate: Allocate) {
    this.#step = step
    this.#allocate = allocate
  }

  start(config: ModelConfig): void {
    this.#step.check?.(config)
    this.#config = config
  }

  async run(calls: readonly InstanceCall[], stopwatch: Stopwatch): Promise<Results> {
    const results: Results = []
    stopwatch.enterModel()
    for (const call of calls) results.push(await this.#answer(call))
    stopwatch.leaveModel()
    return results
  }

  close(): void {}

  async #answer(call: InstanceCall): Promise<Values | Failure> {
    const { name, inputs, outputs } = this.#config
    const given = Object.fromEntries(inputs.map(({ name }, index) => [name, call.inputs[index]]))
    const wanted = Object.fromEntries(call.outputs.map((index) => [outputs[index]!.name, outputs[index]!.datatype]))
    try {
      const tensors = await this.#step.run(given, wanted, this.#allocate)
      return outputs.map(({ name }) => wanted[name] && tensors[name])
    } catch (error) {
      const { code, message } = toFailure(error)
      return { code, message: `model '${name}' failed: ${message}` }
    }
  }
}
