// Tensors as users hold them: in the embedding API, the client and JavaScript models.
import { privateCopy } from './copy.ts'
import {
  ARRAY_TYPES,
  bytesOf,
  DATA_TYPES,
  isDataType,
  viewAs,
  type DataType,
  type NumericArray,
  type NumericType,
  type TensorDataOf,
} from './datatype.ts'
import { invalidArgument } from './errors.ts'
import { elementCount, formatShape, isShape, type Shape } from './shape.ts'
import { decodeStrings, encodeStrings } from './strings.ts'

/** A tensor that you receive. Its data is flat, row-major and yours to keep or change. */
export type Tensor<Type extends DataType = DataType> = {
  [T in Type]: { datatype: T; shape: number[]; data: TensorDataOf[T] }
}[Type]

/** A tensor that you hand over. */
export interface TensorLike {
  /** May be left out where the model's config or the kind of typed array tells it. */
  readonly datatype?: DataType
  readonly shape: Shape
  /** Flat and row-major. BYTES takes strings, written as UTF-8, or byte arrays. */
  readonly data: NumericArray | readonly (number | bigint | boolean | string | Uint8Array)[]
}

/** A tensor in its binary form: little-endian, and BYTES with length prefixes. */
export interface EncodedTensor {
  readonly datatype: DataType
  readonly shape: Shape
  readonly bytes: Uint8Array
}

/** Copies, so that the result outlives the memory it was read from. */
export function decodeTensor({ datatype, shape, bytes }: EncodedTensor): Tensor {
  const copy = privateCopy([bytes])
  const data = datatype === 'BYTES' ? decodeStrings(copy) : viewAs(datatype, copy)
  return { datatype, shape: [...shape], data } as Tensor
}

/**
 * Checks a user's tensor and gives its binary form, which may share a typed array's memory.
 * `subject` names it in errors, and `expected` is the data type to assume when the tensor states none.
 */
export function encodeTensor(subject: string, tensor: TensorLike, expected?: DataType): EncodedTensor {
  const { shape, data } = (tensor ?? {}) as Partial<TensorLike>
  if (!isShape(shape) || !(Array.isArray(data) || ArrayBuffer.isView(data))) {
    throw invalidArgument(`${subject} must be { shape, data }, with sizes of 0 or more and an array or typed array`)
  }
  const datatype = tensor.datatype ?? expected ?? impliedType(data)
  if (!isDataType(datatype)) throw invalidArgument(`${subject} needs a datatype, one of ${DATA_TYPES.join(', ')}`)
  if (data.length !== elementCount(shape)) {
    throw invalidArgument(
      `${subject} has ${data.length} elements, but its shape ${formatShape(shape)} holds ${elementCount(shape)}`,
    )
  }
  return { datatype, shape: [...shape], bytes: encodeData(subject, datatype, data) }
}

function impliedType(data: TensorLike['data']): DataType | undefined {
  if (Array.isArray(data)) return data.length > 0 && data.every(isText) ? 'BYTES' : undefined
  return DATA_TYPES.find((type) => type !== 'BOOL' && type !== 'BYTES' && data instanceof ARRAY_TYPES[type])
}

function isText(element: unknown): element is string | Uint8Array {
  return typeof element === 'string' || element instanceof Uint8Array
}

function encodeData(subject: string, datatype: DataType, data: TensorLike['data']): Uint8Array {
  if (datatype === 'BYTES') {
    if (Array.isArray(data) && data.every(isText)) return encodeStrings(data)
    throw invalidArgument(`${subject} is BYTES, so its data must be an array of strings or byte arrays`)
  }
  const Type = ARRAY_TYPES[datatype]
  if (data instanceof Type) return bytesOf(data)
  if (datatype === 'FP16' || datatype === 'BF16') {
    throw invalidArgument(`${subject} is ${datatype}, so its data must be a Uint16Array of raw bits`)
  }
  if (!Array.isArray(data)) {
    throw invalidArgument(`${subject} is ${datatype}, which takes a ${Type.name}, not a ${data.constructor.name}`)
  }
  return bytesOf(fromElements(subject, datatype, data))
}

function fromElements(subject: string, datatype: NumericType, elements: readonly unknown[]): NumericArray {
  const array = new ARRAY_TYPES[datatype](elements.length)
  for (let index = 0; index < elements.length; index++) {
    const value = toElement(datatype, elements[index])
    if (value !== undefined) array[index] = value
    // An integer that reads back changed has wrapped or been cut.
    if (value === undefined || (array[index] !== value && datatype !== 'FP32' && datatype !== 'FP64')) {
      throw invalidArgument(`${subject} is ${datatype}, which cannot hold element ${index}: ${String(elements[index])}`)
    }
  }
  return array
}

function toElement(datatype: NumericType, element: unknown): number | bigint | undefined {
  if (datatype === 'BOOL') {
    return typeof element === 'boolean' || element === 0 || element === 1 ? Number(element) : undefined
  }
  if (datatype === 'INT64' || datatype === 'UINT64') {
    return typeof element === 'bigint' || Number.isSafeInteger(element) ? BigInt(element as number) : undefined
  }
  return typeof element === 'number' ? element : undefined
}
