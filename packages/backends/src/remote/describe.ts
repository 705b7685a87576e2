// What the far side says of its model, which may be anything.
import { fieldsOf, isRecord, type TensorMetadata } from '@consort/protocol'
import { isDataType } from '@consort/tensor'
import type { FarModel } from './far-model.ts'

/** As on Triton. */
const DEFAULT_IDLE_US = 1_000_000

export interface Description extends FarModel {
  readonly takesBinary: boolean
}

/** Takes the answers of three routes, of which a server needs to have only `metadata`. Throws if that is malformed. */
export function describe(server: unknown, metadata: unknown, config: unknown): Description {
  if (!isRecord(metadata)) throw new Error('its metadata is no JSON object')
  const {
    input,
    max_batch_size: size,
    sequence_batching: sequence,
    model_transaction_policy: policy,
  } = fieldsOf(config)
  const declared = listOf(input).map(fieldsOf)
  const isOptional = (name: string) => {
    const found = declared.find((one) => one.name === name)
    return found && found.optional === true
  }
  return {
    inputs: tensorsOf('input', metadata.inputs).map((one) => ({ ...one, optional: isOptional(one.name) })),
    outputs: tensorsOf('output', metadata.outputs),
    maxBatchSize: countOf(size),
    isDecoupled: fieldsOf(policy).decoupled === true,
    sequenceIdleUs:
      isRecord(sequence) && sequence.iterative_sequence !== true
        ? countOf(sequence.max_sequence_idle_microseconds) || DEFAULT_IDLE_US
        : undefined,
    isIterative: fieldsOf(sequence).iterative_sequence === true,
    takesBinary: listOf(fieldsOf(server).extensions).includes('binary_tensor_data'),
  }
}

/** The data types of a far config's CORRID controls. */
export function idTypesOf(config: unknown): string[] {
  return listOf(fieldsOf(fieldsOf(config).sequence_batching).control_input)
    .flatMap((input) => listOf(fieldsOf(input).control).map(fieldsOf))
    .flatMap(({ kind, data_type: type }) =>
      kind === 'CONTROL_SEQUENCE_CORRID' && typeof type === 'string' ? type : [],
    )
}

/** The models that a far ensemble's steps name. */
export function stepModelsOf(config: unknown): string[] {
  return listOf(fieldsOf(fieldsOf(config).ensemble_scheduling).step)
    .map((step) => fieldsOf(step).model_name)
    .flatMap((name) => (typeof name === 'string' && name !== '' ? name : []))
}

function tensorsOf(side: string, list: unknown): TensorMetadata[] {
  return listOf(list).map((entry, index) => {
    const { name, datatype, shape } = fieldsOf(entry)
    // Servers that make their JSON from protobuf write 64-bit integers as strings.
    const sizes = listOf(shape).map((size) => (size === -1 || size === '-1' ? -1 : countOf(size)))
    if (typeof name === 'string' && isDataType(datatype) && sizes.every((size) => size !== undefined)) {
      return { name, datatype, shape: sizes }
    }
    throw new Error(`${side} ${index + 1} of its metadata has no valid name, datatype and shape`)
  })
}

function countOf(value: unknown): number | undefined {
  const count = typeof value === 'string' ? Number(value) : value
  return typeof count === 'number' && Number.isInteger(count) && count >= 0
    ? Math.min(count, Number.MAX_SAFE_INTEGER)
    : undefined
}

export function listOf(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : []
}
