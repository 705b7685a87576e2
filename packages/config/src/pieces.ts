// Which models an ensemble has to give all of a step's rows at once.
import type { ModelConfig, OutputSpec } from './model.ts'

/** Marks the outputs that are padded to their request's longest row. Pieces of such a model would differ in length. */
export function withPaddedOutputs(config: ModelConfig, isPadded: (output: OutputSpec) => boolean): ModelConfig {
  if (config.maxBatchSize === 0 || !config.outputs.some(isPadded)) return config
  const outputs = config.outputs.map((output) => (isPadded(output) ? { ...output, isPadded: true } : output))
  return { ...config, outputs, pieceRows: Infinity }
}
