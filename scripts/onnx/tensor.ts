/** ONNX's number for each data type, by its name on the wire. It is what Cast takes as `to`. */
export const ELEMENT_TYPES = {
  BOOL: 9,
  UINT8: 2,
  UINT16: 4,
  UINT32: 12,
  UINT64: 13,
  INT8: 3,
  INT16: 5,
  INT32: 6,
  INT64: 7,
  FP16: 10,
  BF16: 16,
  FP32: 1,
  FP64: 11,
  BYTES: 8,
} as const

export type DataType = keyof typeof ELEMENT_TYPES
export const DATA_TYPES = Object.keys(ELEMENT_TYPES) as DataType[]

/** Sizes along each axis. Where a tensor is declared, -1 stands for any size. */
export type Shape = readonly number[]

/** Flat and row-major: a list of elements (raw bits for FP16 and BF16), or any view of their little-endian bytes. */
export type TensorData = readonly (number | bigint | boolean | string)[] | ArrayBufferView

export interface Tensor {
  readonly datatype: DataType
  readonly shape: Shape
  readonly data: TensorData
}

const ARRAY_TYPES = {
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

export function elementCount(shape: Shape): number {
  return shape.reduce((count, size) => count * size, 1)
}

export function tensorMessage({ datatype, shape, data }: Tensor): object {
  const header = { elementType: ELEMENT_TYPES[datatype], shape }
  const checkCount = (count: number) => {
    if (count !== elementCount(shape)) throw new Error(`${count} elements do not fill ${datatype} [${shape}]`)
  }
  if (datatype === 'BYTES') {
    if (ArrayBuffer.isView(data)) throw new Error('a BYTES tensor takes a list of strings')
    checkCount(data.length)
    return { ...header, strings: data }
  }
  const view = ArrayBuffer.isView(data) ? data : pack(datatype, data)
  checkCount(view.byteLength / ARRAY_TYPES[datatype].BYTES_PER_ELEMENT)
  return { ...header, raw: new Uint8Array(view.buffer, view.byteOffset, view.byteLength) }
}

function pack(datatype: keyof typeof ARRAY_TYPES, elements: Exclude<TensorData, ArrayBufferView>): ArrayBufferView {
  return datatype === 'INT64' || datatype === 'UINT64'
    ? new ARRAY_TYPES[datatype](elements.map(BigInt))
    : new ARRAY_TYPES[datatype](elements.map(Number))
}
