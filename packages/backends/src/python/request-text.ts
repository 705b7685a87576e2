import type { ModelConfig } from '@consort/config'
import { stringifyJson, type RequestOptions } from '@consort/protocol'
import type { Window } from '@consort/scheduler'
import type { TensorRef } from '@consort/tensor'
import { toWireOptions } from './wire.ts'

/** Writes a model's `WireRequest`s as JSON. What they all have in common is written once, when the model starts. */
export class RequestText {
  readonly #inputHeads: readonly string[]
  readonly #outputNames: readonly string[]

  constructor({ inputs, outputs }: ModelConfig) {
    this.#inputHeads = inputs.map(({ name, datatype }) => `[${JSON.stringify(name)},"${datatype}",[`)
    this.#outputNames = outputs.map(({ name }) => JSON.stringify(name))
  }

  /** `before` is what this gave for the request's earlier inputs. */
  withInput(before: string, index: number, { shape, block }: TensorRef): string {
    let text = before === '' ? this.#inputHeads[index]! : `${before},${this.#inputHeads[index]}`
    for (let axis = 0; axis < shape.length; axis++) text += axis === 0 ? shape[axis] : `,${shape[axis]}`
    return `${text}],${block.offset},${block.byteLength}]`
  }

  request(
    inputs: string,
    outputs: readonly number[],
    options: RequestOptions,
    trace?: string,
    window?: Window,
  ): string {
    let names = ''
    for (const index of outputs) names += names === '' ? this.#outputNames[index] : `,${this.#outputNames[index]}`
    const rest = toWireOptions(options, trace, window)
    return `{"inputs":[${inputs}],"outputs":[${names}]${rest ? `,${stringifyJson(rest).slice(1)}` : '}'}`
  }
}
