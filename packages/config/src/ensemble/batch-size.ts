// How many rows an ensemble takes in a request, and how many it is given at once as a step of another.
import type { Source } from '../draft.ts'
import type { ModelConfig, OutputSpec, Signature } from '../model.ts'
import { withPaddedOutputs } from '../pieces.ts'
import type { StepModels } from './ends.ts'
import type { Graph } from './graph.ts'

/** The largest `max_batch_size` that a config can hold. */
const ANY_NUMBER = 2 ** 31 - 1

export function infersBatchSize({ message, places, shortForm }: Source): boolean {
  // In the long form, declared dims are written for Triton's default of 0.
  const listsNoTensors = message.input.length === 0 && message.output.length === 0
  return (shortForm || listsNoTensors) && !places.has(['max_batch_size'])
}

/** Only a step that cannot be split limits an inferred size. */
export function batchSizeOf(source: Source, graph: Graph, models: StepModels): number {
  if (!infersBatchSize(source)) return source.message.max_batch_size
  const sizes = unslicedModels(graph, models).map(({ maxBatchSize, decoupled, stateful }) =>
    maxBatchSize === 0 || decoupled || stateful ? maxBatchSize : ANY_NUMBER,
  )
  return sizes.length > 0 ? sizes.reduce((a, b) => Math.min(a, b)) : 0
}

/** With an inferred batch size, a nested ensemble gets pieces that fit all its steps, which keeps its tensors small. */
export function withPieceRows(config: ModelConfig, source: Source, graph: Graph, models: StepModels): ModelConfig {
  const unsliced = unslicedModels(graph, models)
  const pads = unsliced.some(({ outputs }) => outputs.some(({ isPadded }) => isPadded))
  const isPadded = ({ name, dims }: OutputSpec): boolean =>
    dims.includes(-1) &&
    (graph.writers.get(name) ?? []).some(({ step, port }) => {
      if (models.get(step)!.outputs.some((output) => output.name === port && output.isPadded)) return true
      // A vector for each token is as long as the padded tokens are.
      return pads && step.sliced.length === 0 && dims.length > 1 && dims[0] === -1
    })
  const pieceRows = unsliced.reduce(
    (least, { maxBatchSize, pieceRows = Infinity }) => Math.min(least, maxBatchSize, pieceRows),
    config.maxBatchSize,
  )
  return withPaddedOutputs(infersBatchSize(source) ? { ...config, pieceRows } : config, isPadded)
}

/** A step with `for_each` takes any batch, since its model's rows are slices. */
function unslicedModels(graph: Graph, models: StepModels): Signature[] {
  return [...graph.live].flatMap((step) => (step.sliced.length === 0 && models.get(step)) || [])
}
