// A language model's config: its parameters, and its checks.
import { SIDES, type ConfigMessage, type Parameters, type Report } from '@consort/config'
import { checkSide } from '../builtin/signature.ts'
import { stepOf } from '../generation/signature.ts'

const LABEL = "backend 'llama'"
/** llama.cpp's limit on sequences. */
const MAX_SLOTS = 256

/** What is undefined depends on the model and its device, so its host chooses it. */
export interface Settings {
  readonly slots: number
  /** Of each slot, in tokens. */
  readonly contextSize: number | undefined
  readonly threads: number | undefined
  readonly gpuLayers: number | undefined
  readonly prefillChunkSize: number | undefined
  readonly isBatchInvariant: boolean
}

export function readSettings(parameters: Parameters): Settings {
  return {
    slots: parameters.count('slots', 1, MAX_SLOTS) ?? 8,
    contextSize: parameters.count('context_size', 2, 2 ** 23),
    threads: parameters.count('threads', 1, 512),
    gpuLayers: parameters.count('gpu_layers', 0, 10_000),
    prefillChunkSize: parameters.count('prefill_chunk_size', 1, 8192),
    isBatchInvariant: parameters.flag('batch_invariant') ?? true,
  }
}

export function checkConfig(message: ConfigMessage, report: Report): void {
  const step = stepOf(message)
  readSettings(step.parameters)
  step.parameters.report(report, LABEL, 'are errors')
  for (const side of SIDES) checkSide(message, side, step, LABEL, report)
  if (message.max_batch_size !== 0) {
    const fix = "leave it out; parameter 'slots' sets how many requests run together"
    report.error(['max_batch_size'], `${LABEL} forms its own batches, so its 'max_batch_size' must be 0`, { fix })
  }
  if (!message.model_transaction_policy?.decoupled) {
    report.error(['model_transaction_policy'], `${LABEL} streams its answers, so it must be decoupled`)
  }
  if (message.sequence_batching) {
    const text = `a request to ${LABEL} holds its whole conversation, so it cannot have 'sequence_batching'`
    report.error(['sequence_batching'], text)
  }
}
