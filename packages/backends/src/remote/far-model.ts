// A remote model's config beside what the far side says of its model: filling in the one from the other, and comparing them.
import { configType, innerDims, quoteAll, SIDES } from '@consort/config'
import type { ConfigDraft, ModelConfig, Side, TensorSpec } from '@consort/config'
import type { ConfigJson, TensorMetadata } from '@consort/protocol'
import { formatShape, type Shape } from '@consort/tensor'

/** What only Triton's config route tells is undefined for a server that lacks it. An empty list or shape is unknown. */
export interface FarModel {
  readonly inputs: readonly (TensorMetadata & { readonly optional: boolean | undefined })[]
  readonly outputs: readonly TensorMetadata[]
  readonly maxBatchSize: number | undefined
  readonly isDecoupled: boolean
  /** Set if it keeps sequences. */
  readonly sequenceIdleUs: number | undefined
  readonly isIterative: boolean
}

/** The fields that the config leaves to the far side. */
export function leftToFarSide({ source: { message, places } }: ConfigDraft): (Side | 'max_batch_size')[] {
  const sides = SIDES.filter((side) => message[side].length === 0)
  return places.has(['max_batch_size']) ? sides : [...sides, 'max_batch_size']
}

/** Those fields, as `completeModel` takes them in `amended`. */
export function farFields(draft: ConfigDraft, far: FarModel): ConfigJson {
  const { message } = draft.source
  const left = leftToFarSide(draft)
  // A tensor that is declared with all the axes of the far one shows that the config means no batch axis.
  const hasWholeShapes = SIDES.some((side) =>
    message[side].some(
      (own) => far[`${side}s`].find(({ name }) => name === own.name)?.shape.length === innerDims(own).length,
    ),
  )
  const maxBatchSize =
    left.includes('max_batch_size') && !hasWholeShapes ? (far.maxBatchSize ?? 0) : message.max_batch_size
  const describe = ({ name, datatype, shape }: TensorMetadata) => {
    const dims = shape.slice(maxBatchSize > 0 ? 1 : 0)
    const scalar = { dims: [1], ...(maxBatchSize > 0 && { reshape: { shape: [] } }) }
    return { name, data_type: configType(datatype), ...(dims.length > 0 ? { dims } : scalar) }
  }
  const takesTensors = left.includes('input') || left.includes('output')
  const idleUs = takesTensors ? far.sequenceIdleUs : undefined
  return {
    max_batch_size: maxBatchSize,
    input: left.includes('input') ? far.inputs.map((one) => ({ ...describe(one), optional: one.optional })) : undefined,
    output: left.includes('output') ? far.outputs.map(describe) : undefined,
    sequence_batching: idleUs === undefined ? undefined : { max_sequence_idle_microseconds: idleUs },
    model_transaction_policy: takesTensors && far.isDecoupled ? { decoupled: true } : undefined,
  }
}

/** Each reason why `far` cannot serve `config`. */
export function disagreements(config: ModelConfig, far: FarModel): string[] {
  const found = [
    ...config.inputs.flatMap((input) => compare(config, 'input', input, far.inputs)),
    ...config.outputs.flatMap((output) => compare(config, 'output', output, far.outputs)),
  ]
  for (const { name, optional } of far.inputs) {
    const own = config.inputs.find((input) => input.name === name)
    if (optional === false && (!own || own.optional)) found.push(`input '${name}' is required there, and not here`)
  }
  if (far.maxBatchSize && config.maxBatchSize > far.maxBatchSize) {
    found.push(`'max_batch_size' is ${config.maxBatchSize} here, and only ${far.maxBatchSize} there`)
  }
  if (far.isDecoupled && !config.decoupled) {
    found.push(`it is decoupled, so the config here needs 'model_transaction_policy { decoupled: true }'`)
  }
  if (far.isIterative && config.batching) {
    found.push(`it is iterative and takes one row at a time, so the config here cannot have 'dynamic_batching'`)
  }
  if (far.sequenceIdleUs !== undefined && !config.sequence) {
    found.push(`it keeps sequences, so the config here needs 'sequence_batching {}'`)
  }
  return found
}

function compare({ maxBatchSize }: ModelConfig, side: Side, own: TensorSpec, all: readonly TensorMetadata[]): string[] {
  const subject = `${side} '${own.name}'`
  const far = all.find(({ name }) => name === own.name)
  if (!far) return all.length === 0 ? [] : [`it has no ${subject}, only ${quoteAll(all.map(({ name }) => name))}`]
  if (far.datatype !== own.datatype) return [`${subject} is ${own.datatype} here, and ${far.datatype} there`]
  const dims = own.reshape ?? own.dims
  const shape = maxBatchSize > 0 ? [-1, ...dims] : dims
  const batchFits = maxBatchSize === 0 || far.shape[0] === -1 || (maxBatchSize === 1 && far.shape[0] === 1)
  if (far.shape.length === 0 || (batchFits && mayMatch(shape, far.shape))) return []
  const axis = maxBatchSize > 0 ? 'with its batch axis' : `with a 'max_batch_size' of 0`
  return [`${subject} is ${formatShape(shape)} here, ${axis}, and ${formatShape(far.shape)} there`]
}

function mayMatch(a: Shape, b: Shape): boolean {
  return a.length === b.length && a.every((size, axis) => size === b[axis] || size === -1 || b[axis] === -1)
}
