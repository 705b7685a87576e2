// Which data types generated models can compute with. BYTES are read and written as decimal integers.
import { ELEMENT_TYPES, type DataType, type Graph, type Value } from '../onnx/graph.ts'

/** The type in which tensors of `datatype` are added. */
export function numberType(datatype: DataType): DataType {
  if (datatype === 'BOOL' || datatype === 'BF16') {
    throw new Error(`ONNX Runtime cannot add or subtract ${datatype}; only identity models can be made for it`)
  }
  return datatype === 'BYTES' ? 'INT64' : datatype
}

export function toNumbers(graph: Graph, datatype: DataType, value: Value): Value {
  const type = numberType(datatype)
  return type === datatype ? value : graph.node('Cast', [value], { to: ELEMENT_TYPES[type] })
}

export function fromNumbers(graph: Graph, datatype: DataType, value: Value): Value {
  return numberType(datatype) === datatype ? value : graph.node('Cast', [value], { to: ELEMENT_TYPES[datatype] })
}
