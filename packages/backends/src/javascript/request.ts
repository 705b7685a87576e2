import type { Parameters, Sequence } from '@consort/protocol'
import { decodeTensor, type Tensor } from '@consort/tensor'
import type { InstanceCall, ModelSpec, OpenRequest } from '@consort/workers/host'
import type { ModelRequest } from './api.ts'

/** A call as the model sees it. */
export class Request implements ModelRequest {
  readonly inputs: Record<string, Tensor> = {}
  readonly requestedOutputs: readonly string[]
  readonly id: string
  readonly parameters: Parameters
  readonly sequence: Sequence | undefined
  readonly #open: OpenRequest

  constructor(config: ModelSpec, { inputs, outputs, options, request }: InstanceCall) {
    config.inputs.forEach(({ name }, index) => {
      if (inputs[index]) this.inputs[name] = decodeTensor(inputs[index])
    })
    this.requestedOutputs = outputs.map((index) => config.outputs[index]!.name)
    this.id = options?.id ?? ''
    this.parameters = { ...options?.parameters }
    this.sequence = options?.sequence
    this.#open = request
  }

  get signal(): AbortSignal {
    return this.#open.signal
  }
}
