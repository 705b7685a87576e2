import type { ModelConfig } from '@consort/config'
import { isFailure, toInnerForm, toOuterForm } from '@consort/scheduler'
import { toFailure, type Failure } from '@consort/tensor'
import type { Instance, InstanceCall, Results, Send, Stopwatch, Values } from './instance.ts'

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

/** The same for one call of a decoupled model. */
export function streamStep(
  { instance, config }: Started,
  call: InstanceCall,
  stopwatch: Stopwatch,
  send: Send,
): Promise<Failure | undefined> {
  return instance.stream!(reshaped(config, call), stopwatch, (outputs, final) => {
    const result = outerForm(config, outputs)
    return isFailure(result) ? result : send(result, final)
  })
}

function reshaped(config: ModelConfig, call: InstanceCall): InstanceCall {
  return {
    ...call,
    inputs: call.inputs.map((input, index) => input && toInnerForm(config, config.inputs[index]!, input)),
  }
}

function checked(config: ModelConfig, results: Results): Results {
  return results.map((result) => (isFailure(result) ? result : outerForm(config, result)))
}

function outerForm(config: ModelConfig, outputs: Values): Values | Failure {
  try {
    return outputs.map((output, index) => output && toOuterForm(config, config.outputs[index]!, output))
  } catch (error) {
    return toFailure(error)
  }
}
