// Checks on the plain values of a request, whether they came off a wire or from a caller.
import {
  countStrings,
  DATA_TYPES,
  elementBytes,
  elementCount,
  formatShape,
  invalidArgument,
  isDataType,
  type ConsortError,
  type DataType,
  type Shape,
} from '@consort/tensor'
import type { ParameterValue, ResponseOutput, Sequence } from './infer.ts'

const RESERVED_PARAMETERS = new Set([
  'sequence_id',
  'sequence_start',
  'sequence_end',
  'priority',
  'timeout',
  'binary_data_output',
])
const UINT64_END = 2n ** 64n
const SHOWN_CHARACTERS = 40
/** NumPy's own limit. */
export const MOST_AXES = 64
export const MOST_TENSORS = 16_384

export function isRecord(value: unknown): value is Readonly<Record<string, unknown>> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** A value that is no object has no fields. */
export function fieldsOf(value: unknown): Readonly<Record<string, unknown>> {
  return isRecord(value) ? value : {}
}

/** A value as an error shows it: short, however large the value. */
export function describe(value: unknown): string {
  if (Array.isArray(value)) return 'an array'
  if (isRecord(value)) return 'an object'
  if (typeof value !== 'string') return String(value)
  return JSON.stringify(value.length > SHOWN_CHARACTERS ? `${value.slice(0, SHOWN_CHARACTERS)}...` : value)
}

export function mistyped(field: string, expected: string, value: unknown): ConsortError {
  if (value === undefined) return invalidArgument(`${field} is missing: it must be ${expected}`)
  return invalidArgument(`${field} must be ${expected}, not ${describe(value)}`)
}

function isUint64(value: unknown): value is number | bigint {
  if (typeof value === 'bigint') return value >= 0n && value < UINT64_END
  return Number.isSafeInteger(value) && (value as number) >= 0
}

/** For unsigned 64-bit fields in which every huge value means the same, so that it may be capped. */
export function checkCount(field: string, value: unknown): number {
  if (!isUint64(value)) throw mistyped(field, 'an integer of 0 or more', value)
  return Math.min(Number(value), Number.MAX_SAFE_INTEGER)
}

export function checkBoolean(field: string, value: unknown): boolean {
  if (typeof value !== 'boolean') throw mistyped(field, 'true or false', value)
  return value
}

export function checkSequenceId(field: string, value: unknown): Sequence['id'] {
  if (typeof value === 'string' || isUint64(value)) return value
  throw mistyped(field, 'a string or an integer of 0 or more', value)
}

export function isParameterValue(value: unknown): value is ParameterValue {
  const type = typeof value
  return type === 'string' || type === 'number' || type === 'bigint' || type === 'boolean'
}

export function checkCustomParameter(name: string, value: unknown): ParameterValue {
  if (RESERVED_PARAMETERS.has(name) || name.startsWith('triton_')) {
    throw invalidArgument(`parameter '${name}' has a reserved name`)
  }
  if (!isParameterValue(value)) throw mistyped(`parameter '${name}'`, 'a string, a number, true or false', value)
  return value
}

export function checkDataType(subject: string, datatype: unknown): DataType {
  if (!isDataType(datatype)) throw mistyped(`datatype of ${subject}`, `one of ${DATA_TYPES.join(', ')}`, datatype)
  return datatype
}

/** Before any of them is read. */
export function checkTensorCount(list: 'inputs' | 'outputs', { length }: readonly unknown[]): void {
  if (length > MOST_TENSORS) throw invalidArgument(`there are ${length} ${list}, and the limit is ${MOST_TENSORS}`)
}

export function checkShape(subject: string, shape: unknown): Shape {
  if (!Array.isArray(shape)) throw mistyped(`shape of ${subject}`, 'an array', shape)
  if (shape.length > MOST_AXES) {
    throw invalidArgument(`shape of ${subject} has ${shape.length} axes, and a tensor may have ${MOST_AXES}`)
  }
  for (let axis = 0; axis < shape.length; axis++) {
    if (Number.isSafeInteger(shape[axis]) && shape[axis] >= 0) continue
    throw mistyped(`shape[${axis}] of ${subject}`, 'an integer from 0 to 2^53 - 1', shape[axis])
  }
  if (!Number.isSafeInteger(elementCount(shape))) {
    throw invalidArgument(`shape of ${subject} has too many elements: ${formatShape(shape.slice(0, 32))}`)
  }
  return shape
}

/** Makes no list of the keys, since every request asks. */
export function isEmpty(record: object): boolean {
  for (const _ in record) return false
  return true
}

/** For an output that another server sent. */
export function checkOutputSize(output: ResponseOutput & { readonly bytes: Buffer }): ResponseOutput {
  const { name, datatype, shape, bytes } = output
  const count = datatype === 'BYTES' ? countStrings(bytes) : bytes.length / elementBytes(datatype)
  if (count === elementCount(shape)) return output
  throw invalidArgument(`output '${name}' has ${bytes.length} bytes, which are not ${datatype} ${formatShape(shape)}`)
}
