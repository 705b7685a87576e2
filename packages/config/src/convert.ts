// From a message that has passed its checks to the types that the rest of the server reads.
import type { DataType } from '@consort/tensor'
import type { BatchingMessage, ConfigMessage, QueueMessage, TensorMessage, WarmupMessage } from './message.ts'
import type {
  BatchPolicy,
  InstanceGroup,
  ModelConfig,
  QueuePolicy,
  TensorSpec,
  VersionPolicy,
  WarmupSample,
} from './model.ts'

export function toModelConfig(message: ConfigMessage, instanceGroups: readonly InstanceGroup[]): ModelConfig {
  return {
    name: message.name,
    platform: message.platform || message.backend,
    maxBatchSize: message.max_batch_size,
    inputs: message.input.map((input) => ({ ...toTensorSpec(input), optional: input.optional })),
    outputs: message.output.map((output) => ({
      ...toTensorSpec(output),
      labelFilename: output.label_filename || undefined,
    })),
    decoupled: message.model_transaction_policy?.decoupled ?? false,
    batching: message.dynamic_batching && toBatchPolicy(message.dynamic_batching),
    instanceGroups,
    warmup: message.model_warmup.map(toWarmupSample),
    json: message,
  }
}

export function toTensorSpec({ name, data_type, dims, reshape }: TensorMessage): TensorSpec {
  return { name, datatype: toDataType(data_type), dims: dims.map(Number), reshape: reshape?.shape.map(Number) }
}

export function toVersionPolicy({ version_policy: policy }: ConfigMessage): VersionPolicy {
  if (policy?.all) return { kind: 'all' }
  if (policy?.specific) return { kind: 'specific', versions: policy.specific.versions.map(Number) }
  return { kind: 'latest', count: policy?.latest?.num_versions ?? 1 }
}

export function toInstanceGroups({ name: model, instance_group: groups }: ConfigMessage): InstanceGroup[] {
  if (groups.length === 0) return [{ name: model, kind: 'AUTO', count: 0, gpus: [], passive: false }]
  return groups.map(({ name, kind, count, gpus, passive }, index) => ({
    name: name || `${model}_${index}`,
    kind: kind.slice('KIND_'.length) as InstanceGroup['kind'],
    count,
    gpus,
    passive,
  }))
}

/** A data type as config files spell it. */
export function configType(datatype: DataType): string {
  return datatype === 'BYTES' ? 'TYPE_STRING' : `TYPE_${datatype}`
}

function toDataType(type: string): DataType {
  return type === 'TYPE_STRING' ? 'BYTES' : (type.slice('TYPE_'.length) as DataType)
}

function toBatchPolicy(batching: BatchingMessage): BatchPolicy {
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

export function warmupName(sample: WarmupMessage, index: number): string {
  return sample.name || `#${index + 1}`
}

function toWarmupSample(sample: WarmupMessage, index: number): WarmupSample {
  return {
    name: warmupName(sample, index),
    batchSize: Math.max(1, sample.batch_size),
    count: Math.max(1, sample.count),
    inputs: Object.entries(sample.inputs).map(([name, { data_type, dims, random_data, input_data_file: file }]) => ({
      name,
      datatype: toDataType(data_type),
      dims: dims.map(Number),
      data: file !== undefined ? { file } : random_data !== undefined ? 'random' : 'zero',
    })),
  }
}
