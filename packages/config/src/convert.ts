// From a message that has passed its checks to the types that the rest of the server reads.
import { toBatchPolicy } from './batch-policy.ts'
import { toDataType } from './datatype.ts'
import type { ConfigMessage, TensorMessage, WarmupMessage } from './message.ts'
import type { InstanceGroup, ModelConfig, TensorSpec, VersionPolicy, WarmupSample } from './model.ts'
import { toOpenAiConfig } from './openai.ts'
import { toPadding } from './padding.ts'
import { toRaggedness } from './ragged.ts'
import { toSequencePolicy } from './sequence/policy.ts'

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
    stateful: message.sequence_batching !== undefined,
    batching: message.dynamic_batching && toBatchPolicy(message.dynamic_batching),
    sequence: message.sequence_batching && toSequencePolicy(message.sequence_batching, message.max_batch_size),
    instanceGroups,
    warmup: message.model_warmup.map(toWarmupSample),
    ragged: toRaggedness(message),
    padding: toPadding(message),
    cached: message.response_cache?.enable ?? false,
    openai: message.openai && toOpenAiConfig(message, message.openai),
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
