import type { BatchingMessage, QueueMessage } from './message.ts'
import type { BatchPolicy, QueuePolicy } from './model.ts'

export function toBatchPolicy(batching: BatchingMessage): BatchPolicy {
  const sizes = [...new Set(batching.preferred_batch_size)].sort((a, b) => a - b)
  const hasPriorities = batching.priority_levels > 0
  const queues = hasPriorities ? Object.entries(batching.priority_queue_policy) : []
  return {
    preferredSizes: sizes.length > 0 ? sizes : [1],
    maxQueueDelayUs: Number(batching.max_queue_delay_microseconds),
    preserveOrdering: batching.preserve_ordering,
    priorityLevels: Number(batching.priority_levels),
    defaultPriority: hasPriorities ? Number(batching.default_priority_level) : 0,
    defaultQueue: toQueuePolicy(batching.default_queue_policy),
    queueByPriority: new Map(queues.map(([level, queue]) => [Number(level), toQueuePolicy(queue)])),
  }
}

function toQueuePolicy(queue: QueueMessage | undefined): QueuePolicy {
  return {
    maxQueueSize: queue?.max_queue_size ?? 0,
    defaultTimeoutUs: Number(queue?.default_timeout_microseconds ?? 0),
    allowTimeoutOverride: queue?.allow_timeout_override ?? false,
    timeoutAction: queue?.timeout_action ?? 'REJECT',
  }
}

/** A batcher that names no preferred size prefers the largest. */
export function withPreferredSize<Batcher extends Pick<BatchingMessage, 'preferred_batch_size'>>(
  batcher: Batcher,
  maxBatchSize: number,
): Batcher {
  const lacksSizes = batcher.preferred_batch_size.length === 0 && maxBatchSize > 0
  return lacksSizes ? { ...batcher, preferred_batch_size: [maxBatchSize] } : batcher
}
