import type { ModelConfig } from '@consort/config'
import { isFailure, toInnerForm, toOuterForm } from '@consort/scheduler'
import { toFailure } from '@consort/tensor'
import type { Instance, InstanceCall, Results, Stopwatch } from './instance.ts'

export interface Started {
  readonly instance: Instance
  readonly config: ModelConfig
}

/**
 * Runs a model on tensors as callers see them, and holds its outputs to the shapes in its config. It makes a promise
 * only if the model does, which is a measurable share of a small model's time.
 */
export function runStep(
  { instance, config }: Started,
  calls: readonly InstanceCall[],
  stopwatch: Stopwatch,
): Results | Promise<Results> {
  const inner = config.inputs.some(({ reshape }) => reshape) ? calls.map((call) => reshaped(config, call)) : calls
  const results = instance.run(inner, stopwatch)
  return results instanceof Promise ? results.then((results) => checked(config, results)) : checked(config, results)
}

function reshaped(config: ModelConfig, call: InstanceCall): InstanceCall {
  return {
    ...call,
    inputs: call.inputs.map((input, index) => input && toInnerForm(config, config.inputs[index]!, input)),
  }
}

function checked(config: ModelConfig, results: Results): Results {
  return results.map((result) => {
    if (isFailure(result)) return result
    try {
      return result.map((output, index) => output && toOuterForm(config, config.outputs[index]!, output))
    } catch (error) {
      return toFailure(error)
    }
  })
}
