import { encodeModel } from './schema.ts'
import { ELEMENT_TYPES, tensorMessage, type DataType, type Shape, type Tensor, type TensorData } from './tensor.ts'

export { DATA_TYPES, ELEMENT_TYPES, type DataType, type Shape, type Tensor, type TensorData } from './tensor.ts'

const IR_VERSION = 8
const OPERATOR_SET = 17

/** An edge of a graph: an input, a constant or a node's result. */
export interface Value {
  name: string
}

/** JavaScript cannot tell 1 from 1.0, so bare numbers are integers and floats are written `{ float: 1 }`. */
export type Attribute =
  number | readonly number[] | string | readonly string[] | { float: number | readonly number[] } | Tensor | Graph

export type Attributes = Readonly<Record<string, Attribute>>

/** `undefined` skips an optional input. */
type Operands = readonly (Value | undefined)[]

interface Node {
  operator: string
  inputs: Operands
  outputs: readonly Value[]
  attributes: Attributes
}

/**
 * Builds an ONNX model from the operators of set 17.
 *
 *     const graph = new Graph()
 *     const sum = graph.node('Add', [graph.input('X', 'FP32', [-1, 16]), graph.constant('FP32', [], [1])])
 *     graph.output('Y', 'FP32', [-1, 16], sum)
 *     writeFileSync('model.onnx', graph.serialize())
 */
export class Graph {
  readonly #inputs: object[] = []
  readonly #outputs: object[] = []
  readonly #constants: object[] = []
  readonly #nodes: Node[] = []
  /** Results that still have a made-up name, and so can take an output's. */
  readonly #unnamed = new Set<Value>()
  #names = { used: 0 }

  input(name: string, datatype: DataType, shape: Shape): Value {
    this.#inputs.push(portMessage(name, datatype, shape))
    return { name }
  }

  output(name: string, datatype: DataType, shape: Shape, value: Value): void {
    this.#outputs.push(portMessage(name, datatype, shape))
    if (this.#unnamed.delete(value)) value.name = name
    else this.#nodes.push({ operator: 'Identity', inputs: [value], outputs: [{ name }], attributes: {} })
  }

  constant(datatype: DataType, shape: Shape, data: TensorData): Value {
    const value = this.#newValue('constant')
    this.#constants.push({ name: value.name, ...tensorMessage({ datatype, shape, data }) })
    return value
  }

  /** A constant whose data is the whole of another file. */
  externalConstant(datatype: DataType, shape: Shape, file: string): Value {
    const value = this.#newValue('constant')
    const external = { isExternal: true, externalData: [{ key: 'location', value: file }] }
    this.#constants.push({ name: value.name, shape, elementType: ELEMENT_TYPES[datatype], ...external })
    return value
  }

  /** Adds a node with one result. */
  node(operator: string, inputs: Operands, attributes: Attributes = {}): Value {
    return this.multiNode(operator, inputs, 1, attributes)[0]!
  }

  /** Adds a node with `count` results, such as Split or TopK. */
  multiNode(operator: string, inputs: Operands, count: number, attributes: Attributes = {}): Value[] {
    const outputs = Array.from({ length: count }, () => this.#newValue(operator))
    for (const value of outputs) this.#unnamed.add(value)
    this.#nodes.push({ operator, inputs, outputs, attributes })
    return outputs
  }

  /** A body for Loop, If or Scan, to be passed as an attribute. Its nodes may read this graph's values. */
  subgraph(): Graph {
    const body = new Graph()
    // ONNX wants a name to be unique across a graph and all those around it.
    body.#names = this.#names
    return body
  }

  /** The content of a `model.onnx`. The same calls always give the same bytes. */
  serialize(): Uint8Array {
    return encodeModel({ irVersion: IR_VERSION, operatorSets: [{ version: OPERATOR_SET }], graph: this.#message() })
  }

  #newValue(stem: string): Value {
    return { name: `${stem}:${this.#names.used++}` }
  }

  #message(): object {
    const nodes = this.#nodes.map(({ operator, inputs, outputs, attributes }) => ({
      operator,
      inputs: inputs.map((value) => value?.name ?? ''),
      outputs: outputs.map((value) => value.name),
      attributes: Object.entries(attributes).map(([name, value]) => ({
        name,
        ...(value instanceof Graph ? { kind: 'GRAPH', graph: value.#message() } : attributeMessage(name, value)),
      })),
    }))
    return { name: 'graph', inputs: this.#inputs, outputs: this.#outputs, constants: this.#constants, nodes }
  }
}

function portMessage(name: string, datatype: DataType, shape: Shape): object {
  const axes = shape.map((size) => (size === -1 ? {} : { size }))
  return { name, type: { tensor: { elementType: ELEMENT_TYPES[datatype], shape: { axes } } } }
}

function attributeMessage(name: string, value: Exclude<Attribute, Graph>): object {
  const integer = (number: unknown) => {
    if (!Number.isInteger(number)) throw new Error(`attribute ${name}: write a float as { float: ${number} }`)
    return number
  }
  if (typeof value === 'string') return { kind: 'STRING', stringValue: value }
  if (typeof value === 'number') return { kind: 'INT', intValue: integer(value) }
  if ('datatype' in value) return { kind: 'TENSOR', tensor: tensorMessage(value) }
  if ('float' in value) {
    const { float } = value
    return typeof float === 'number' ? { kind: 'FLOAT', floatValue: float } : { kind: 'FLOATS', floats: float }
  }
  return typeof value[0] === 'string' ? { kind: 'STRINGS', strings: value } : { kind: 'INTS', ints: value.map(integer) }
}
