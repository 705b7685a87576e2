// What to try about the slowest step.
import type { Counters } from './counters.ts'
import type { Pipeline } from './pipeline.ts'
import type { StepFigures } from './report.ts'

/** Below this, handing a step over costs about as much as running it. */
const CHEAP_MS = 0.1

export function hintFor(step: StepFigures, model: Pipeline, parent: Pipeline | undefined, counters: Counters): string {
  const { max_batch_size, dynamic_batching, sequence_batching, instance_group, input } = model.config
  const [queueMs, computeMs] = [step.queue_ms ?? 0, step.compute_ms ?? 0]
  const instances = instance_group.reduce((sum, { count, gpus }) => sum + count * (gpus.length || 1), 0)
  const moreInstances = `raise the count in its instance_group (now ${instances}) if a core or GPU is free`
  const limit = parent?.config.ensemble_scheduling?.max_inflight_requests

  if (limit && counters.ofModel(parent).queueUs > counters.ofModel(parent).totalUs / 2) {
    return `Requests mostly wait to enter '${parent.name}': raise its max_inflight_requests (now ${limit}).`
  }
  if (queueMs <= computeMs) {
    return computeMs < CHEAP_MS
      ? 'Even so it costs next to nothing: send more rows in each request, so that less goes to HTTP.'
      : 'Its time goes to computing, not waiting: try a smaller or quantized model, smaller inputs or a faster device.'
  }
  const delayMs = Number(dynamic_batching?.max_queue_delay_microseconds ?? 0) / 1000
  if (queueMs <= delayMs + computeMs && (step.mean_batch ?? 0) < max_batch_size) {
    return `It waits for batches that do not fill: lower its max_queue_delay_microseconds (now ${delayMs * 1000}).`
  }
  if (max_batch_size > 1 && !dynamic_batching && !sequence_batching) {
    return `It mostly waits, and could batch but has no batcher: add dynamic_batching {}, or ${moreInstances}.`
  }
  if (dynamic_batching && max_batch_size > 0 && (step.mean_batch ?? 0) >= 0.9 * max_batch_size) {
    return `It mostly waits, and its batches are full: raise its max_batch_size (now ${max_batch_size}), or ${moreInstances}.`
  }
  if (dynamic_batching && !dynamic_batching.pad?.length && max_batch_size > 1 && input.some(splitsBatches)) {
    return `It mostly waits, and only requests of equal shapes share a batch: add pad to its dynamic_batching or allow_ragged_batch to its inputs, or ${moreInstances}.`
  }
  return `It mostly waits for its turn: ${moreInstances}.`
}

function splitsBatches({ dims, allow_ragged_batch }: Pipeline['config']['input'][number]): boolean {
  return !allow_ragged_batch && dims.map(Number).includes(-1)
}
