// Values as a config.pbtxt spells them.
import type { DataType, Shape } from '../onnx/tensor.ts'

export function quote(text: string): string {
  return JSON.stringify(text)
}

export function typeField(datatype: DataType): string {
  return `data_type: TYPE_${datatype === 'BYTES' ? 'STRING' : datatype}`
}

export function typeAndDims(datatype: DataType, dims: Shape): string {
  return `${typeField(datatype)} dims: [${dims.join(', ')}]`
}
