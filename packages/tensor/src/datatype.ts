import { elementCount, type Shape } from './shape.ts'

/** What holds each data type in JavaScript. FP16 and BF16 are their raw bits, and BOOL is 0 or 1. */
export interface TensorDataOf {
  BOOL: Uint8Array
  UINT8: Uint8Array
  UINT16: Uint16Array
  UINT32: Uint32Array
  UINT64: BigUint64Array
  INT8: Int8Array
  INT16: Int16Array
  INT32: Int32Array
  INT64: BigInt64Array
  FP16: Uint16Array
  BF16: Uint16Array
  FP32: Float32Array
  FP64: Float64Array
  BYTES: Uint8Array[]
}

/** A data type, spelled as on the wire. */
export type DataType = keyof TensorDataOf
export type NumericType = Exclude<DataType, 'BYTES'>
export type NumericArray = TensorDataOf[NumericType]

export interface NumericArrayConstructor {
  readonly name: string
  readonly BYTES_PER_ELEMENT: number
  new (length: number): NumericArray
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): NumericArray
}

export const ARRAY_TYPES: Readonly<Record<NumericType, NumericArrayConstructor>> = {
  BOOL: Uint8Array,
  UINT8: Uint8Array,
  UINT16: Uint16Array,
  UINT32: Uint32Array,
  UINT64: BigUint64Array,
  INT8: Int8Array,
  INT16: Int16Array,
  INT32: Int32Array,
  INT64: BigInt64Array,
  FP16: Uint16Array,
  BF16: Uint16Array,
  FP32: Float32Array,
  FP64: Float64Array,
}

export const DATA_TYPES: readonly DataType[] = [...(Object.keys(ARRAY_TYPES) as NumericType[]), 'BYTES']

export function isDataType(name: unknown): name is DataType {
  return DATA_TYPES.includes(name as DataType)
}

export function elementBytes(datatype: NumericType): number {
  return ARRAY_TYPES[datatype].BYTES_PER_ELEMENT
}

/** Views `bytes` in place. Their offset must be a multiple of the element size, as it is in the arena. */
export function viewAs(datatype: NumericType, bytes: Uint8Array): NumericArray {
  const Type = ARRAY_TYPES[datatype]
  return new Type(bytes.buffer, bytes.byteOffset, bytes.byteLength / Type.BYTES_PER_ELEMENT)
}

export function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength)
}

/** So many zeros, which for BYTES are the lengths of empty strings. */
export function zeroBytes(datatype: DataType, count: number): Uint8Array {
  return new Uint8Array(count * (datatype === 'BYTES' ? 4 : elementBytes(datatype)))
}

/** For any data type but BYTES. */
export function byteLengthOf(datatype: DataType, shape: Shape): number {
  return elementCount(shape) * elementBytes(datatype as NumericType)
}
