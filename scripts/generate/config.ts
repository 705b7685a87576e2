// The text of a config.pbtxt. Nothing is checked here, so that tests can also write configs that must not load.
import type { DataType, Shape } from '../onnx/tensor.ts'
import { sequenceLines, type SequenceSpec } from './sequence-config.ts'
import { quote, typeAndDims } from './text.ts'

export interface TensorSpec {
  readonly name: string
  readonly datatype: DataType
  /** Without the batch axis. */
  readonly dims: Shape
  readonly reshape?: Shape
  readonly optional?: boolean
  readonly labelFilename?: string
}

interface CommonSpec {
  /** 0, the default, is a model with no batch axis. */
  readonly maxBatchSize?: number
  readonly inputs: readonly TensorSpec[]
  readonly outputs: readonly TensorSpec[]
  /** More config text, such as `dynamic_batching {}`. */
  readonly extra?: string
}

export interface ModelSpec extends CommonSpec {
  /** `onnxruntime` by default. */
  readonly backend?: string
  readonly decoupled?: boolean
  readonly sequenceBatching?: SequenceSpec
}

export interface Step {
  readonly model: string
  /** -1, the default, is the latest. */
  readonly version?: number
  /** From the step model's names to the ensemble's, as is `outputs`. */
  readonly inputs: Readonly<Record<string, string>>
  readonly outputs: Readonly<Record<string, string>>
  readonly forEach?: readonly string[]
  readonly when?: string
  readonly unless?: string
  /** From the step model's outputs to the tensors that fill their skipped rows. */
  readonly otherwise?: Readonly<Record<string, string>>
}

export interface EnsembleSpec extends CommonSpec {
  readonly steps: readonly Step[]
  readonly maxInflightRequests?: number
}

export function modelConfig(spec: ModelSpec): string {
  return lines(
    `backend: ${quote(spec.backend ?? 'onnxruntime')}`,
    ...signature(spec),
    spec.decoupled ? 'model_transaction_policy { decoupled: true }' : undefined,
    ...(spec.sequenceBatching ? sequenceLines(spec.sequenceBatching) : []),
    spec.extra,
  )
}

export function ensembleConfig(spec: EnsembleSpec): string {
  const limit = spec.maxInflightRequests
  return lines(
    'platform: "ensemble"',
    ...signature(spec),
    'ensemble_scheduling {',
    limit === undefined ? undefined : `  max_inflight_requests: ${limit}`,
    ...spec.steps.flatMap(stepLines),
    '}',
    spec.extra,
  )
}

function signature({ maxBatchSize = 0, inputs, outputs }: CommonSpec): string[] {
  return [
    `max_batch_size: ${maxBatchSize}`,
    ...inputs.map((tensor) => `input { ${tensorFields(tensor)} }`),
    ...outputs.map((tensor) => `output { ${tensorFields(tensor)} }`),
  ]
}

function tensorFields({ name, datatype, dims, reshape, optional, labelFilename }: TensorSpec): string {
  const fields = [`name: ${quote(name)}`, typeAndDims(datatype, dims)]
  if (reshape) fields.push(`reshape { shape: [${reshape.join(', ')}] }`)
  if (optional) fields.push('optional: true')
  if (labelFilename) fields.push(`label_filename: ${quote(labelFilename)}`)
  return fields.join(' ')
}

function stepLines(step: Step): string[] {
  const { model, version = -1, inputs, outputs, forEach = [], when, unless, otherwise = {} } = step
  const map = (field: string, entries: Step['inputs']) =>
    Object.entries(entries).map(([key, value]) => `    ${field} { key: ${quote(key)} value: ${quote(value)} }`)
  return [
    '  step {',
    `    model_name: ${quote(model)}`,
    `    model_version: ${version}`,
    ...map('input_map', inputs),
    ...map('output_map', outputs),
    ...forEach.map((tensor) => `    for_each: ${quote(tensor)}`),
    ...(when === undefined ? [] : [`    when: ${quote(when)}`]),
    ...(unless === undefined ? [] : [`    unless: ${quote(unless)}`]),
    ...map('otherwise', otherwise),
    '  }',
  ]
}

function lines(...parts: (string | undefined)[]): string {
  return parts.filter(Boolean).join('\n') + '\n'
}
