// What a model returns, yields or throws, as outputs or a failure.
import { inspect } from 'node:util'
import { CANCELLED } from '@consort/scheduler'
import { encodeTensor, isErrorCode, messageOf, privateCopy, type EncodedTensor, type Failure } from '@consort/tensor'
import type { InstanceCall, ModelSpec, Values } from '@consort/workers/host'
import type { ModelContext, ModelOutputs } from './api.ts'

export const NOT_DECOUPLED = 'its config lacks `model_transaction_policy { decoupled: true }`'

export function isIterable(value: unknown): value is Iterable<unknown> | AsyncIterable<unknown> {
  return typeof value === 'object' && value !== null && (Symbol.asyncIterator in value || Symbol.iterator in value)
}

export class Answers {
  readonly #config: ModelSpec
  readonly #log: ModelContext['log']

  constructor(config: ModelSpec, log: ModelContext['log']) {
    this.#config = config
    this.#log = log
  }

  toValues(answer: unknown, call: InstanceCall): Values | Failure {
    if (answer instanceof Error) return this.toFailure(answer, [call])
    try {
      return this.#encode(answer, call)
    } catch (error) {
      return { code: 'INTERNAL', message: `model '${this.#config.name}' gave a bad answer: ${messageOf(error)}` }
    }
  }

  /**
   * An error with one of our codes is an answer, and so is giving up on `calls` that were all cancelled. Any other is a
   * bug in the model, whose stack belongs in the log. So does an error of several calls, which their clients may not see.
   */
  toFailure(thrown: unknown, calls: readonly InstanceCall[]): Failure {
    const { code, name } = (thrown ?? {}) as { code?: unknown; name?: unknown }
    if (name === 'AbortError' && calls.every(({ request }) => request.isCancelled)) return CANCELLED
    if (!isErrorCode(code) || calls.length > 1) this.#log.error(inspect(thrown))
    return {
      code: isErrorCode(code) ? code : 'INTERNAL',
      message: `model '${this.#config.name}' failed: ${messageOf(thrown)}`,
    }
  }

  #encode(answer: unknown, call: InstanceCall): Values {
    const { outputs: specs, decoupled } = this.#config
    if (typeof answer !== 'object' || answer === null) throw new Error(`${inspect(answer)} is not an object of outputs`)
    if (isIterable(answer)) {
      throw new Error(`an iterable is not an object of outputs${decoupled ? '' : `, and ${NOT_DECOUPLED}`}`)
    }
    const stray = Object.keys(answer).find((name) => !specs.some((spec) => spec.name === name))
    if (stray !== undefined) throw new Error(`'${stray}' is not an output in its config`)

    const values: EncodedTensor[] = []
    for (const index of call.outputs) {
      const { name, datatype } = specs[index]!
      const output = (answer as ModelOutputs)[name]
      if (output === undefined) continue
      const tensor = encodeTensor(`output '${name}'`, output, datatype)
      if (tensor.datatype !== datatype) throw new Error(`output '${name}' is ${tensor.datatype}, not ${datatype}`)
      // The model may write its next answer into the same array before this one is stored, unless it is sent at once.
      values[index] = decoupled ? tensor : { ...tensor, bytes: privateCopy([tensor.bytes]) }
    }
    return values
  }
}
