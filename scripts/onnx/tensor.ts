// From the source, so that models can be generated before anything is built.
import {
  ARRAY_TYPES,
  bytesOf,
  DATA_TYPES,
  elementBytes,
  type DataType,
  type NumericType,
} from '../../packages/tensor/src/datatype.ts'
import { elementCount, type Shape } from '../../packages/tensor/src/shape.ts'

export { DATA_TYPES, elementCount, type DataType, type Shape }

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
} as const satisfies Record<DataType, number>

/** Flat and row-major: a list of elements (raw bits for FP16 and BF16), or any view of their little-endian bytes. */
export type TensorData = readonly (number | bigint | boolean | string)[] | ArrayBufferView

export interface Tensor {
  readonly datatype: DataType
  readonly shape: Shape
  readonly data: TensorData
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
  checkCount(view.byteLength / elementBytes(datatype))
  return { ...header, raw: bytesOf(view) }
}

function pack(datatype: NumericType, elements: Exclude<TensorData, ArrayBufferView>): ArrayBufferView {
  const array = new ARRAY_TYPES[datatype](elements.length)
  const convert = datatype === 'INT64' || datatype === 'UINT64' ? BigInt : Number
  elements.forEach((element, at) => (array[at] = convert(element)))
  return array
}
