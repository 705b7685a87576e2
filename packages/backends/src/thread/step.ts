import type { ModelConfig } from '@consort/config'
import { isFailure, toInnerForm, toOuterForm } from '@consort/scheduler'
import { toFailure } from '@consort/tensor'
import type { Instance, InstanceCall, Results, Stopwatch } from './instance.ts'

export interface Started {
  readonly instance: Instance
  readonly config: ModelConfig
}

/** Runs a model on tensors as callers see them, and holds its outputs to the shapes in its config. */
export async function runStep(
  { instance, config }: Started,
  calls: readonly InstanceCall[],
  stopwatch: Stopwatch,
): Promise<Results> {
  const inner = calls.map(({ inputs, outputs, options }) => ({
    inputs: inputs.map((input, index) => input && toInnerForm(config, config.inputs[index]!, input)),
    outputs,
    options,
  }))
  return (await instance.run(inner, stopwatch)).map((result) => {
    if (isFailure(result)) return result
    try {
      return result.map((output, index) => output && toOuterForm(config, config.outputs[index]!, output))
    } catch (error) {
      return toFailure(error)
    }
  })
}
