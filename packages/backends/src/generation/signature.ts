// The tensors of a language model, which are the same whether it runs here or on another server.
import { Parameters, type ConfigMessage, type Places } from '@consort/config'
import { GENERATION_TENSORS, type RouteTensor } from '@consort/protocol'
import type { Port } from '../builtin/ports.ts'
import { completeStep } from '../builtin/signature.ts'

function portOf({ name, datatype, dims }: RouteTensor): Port {
  return { name, types: [datatype], dims, isOptional: true }
}

const [FIRST_INPUT, ...OTHER_INPUTS] = GENERATION_TENSORS.inputs

export function stepOf(message: ConfigMessage) {
  return {
    parameters: new Parameters(message.parameters),
    settings: undefined,
    maxBatchSize: 0,
    inputs: [portOf(FIRST_INPUT), ...OTHER_INPUTS.map(portOf)] as const,
    outputs: GENERATION_TENSORS.outputs.map(portOf),
  }
}

/** As in Triton's vLLM backend, the tensors that a config leaves out are added to those that it lists. */
export function completeConfig(message: ConfigMessage, places: Places): ConfigMessage {
  const listed = completeStep(message, stepOf(message), places)
  const all = completeStep({ ...message, input: [], output: [] }, stepOf(message), places)
  const joined = <Tensor extends { name: string }>(own: readonly Tensor[], others: readonly Tensor[]) => [
    ...own,
    ...others.filter(({ name }) => !own.some((tensor) => tensor.name === name)),
  ]
  return {
    ...listed,
    input: joined(listed.input, all.input),
    output: joined(listed.output, all.output),
    model_transaction_policy: message.model_transaction_policy ?? { decoupled: true },
  }
}
