// The tensors of a model on an OpenAI-compatible server. They are those of the routes, so the far side is not asked.
import { SIDES, type ConfigMessage, type Places, type Report } from '@consort/config'
import { EMBEDDINGS_TENSORS, type RouteTensor } from '@consort/protocol'
import type { Definition, Port } from '../builtin/ports.ts'
import { checkSide, completeStep } from '../builtin/signature.ts'
import * as languageModel from '../generation/signature.ts'

export const OPENAI_PROTOCOLS = ['openai_chat', 'openai_embeddings'] as const
export type OpenAiProtocol = (typeof OPENAI_PROTOCOLS)[number]

function toPort({ name, datatype, dims, optional }: RouteTensor): Port {
  return { name, types: [datatype], dims, isOptional: optional }
}

const [TEXT, ...OTHER_INPUTS] = EMBEDDINGS_TENSORS.inputs
const EMBEDDER: Definition<undefined> = {
  settings: undefined,
  // The most texts that Hugging Face's embedding server takes in a call by default. Others take more.
  maxBatchSize: 32,
  inputs: [toPort(TEXT), ...OTHER_INPUTS.map(toPort)],
  outputs: EMBEDDINGS_TENSORS.outputs.map(toPort),
}

export function completeOpenAiModel(message: ConfigMessage, protocol: OpenAiProtocol, places: Places): ConfigMessage {
  return protocol === 'openai_chat'
    ? languageModel.completeConfig(message, places)
    : completeStep(message, EMBEDDER, places)
}

export function checkOpenAiModel(
  message: ConfigMessage,
  protocol: OpenAiProtocol,
  label: string,
  report: Report,
): void {
  const isChat = protocol === 'openai_chat'
  const step = isChat ? languageModel.stepOf(message) : EMBEDDER
  for (const side of SIDES) checkSide(message, side, step, label, report)
  if (isChat !== Boolean(message.model_transaction_policy?.decoupled)) {
    const text = `${label} is ${isChat ? 'always' : 'never'} decoupled`
    report.error(['model_transaction_policy'], text, { fix: `remove 'model_transaction_policy'` })
  }
  if (isChat && message.max_batch_size > 0) {
    report.error(['max_batch_size'], `${label} leaves batching to the far side, so 'max_batch_size' must be 0`)
  }
  if (message.sequence_batching) {
    report.error(['sequence_batching'], `${label} keeps no state, so it cannot have 'sequence_batching'`)
  }
}
