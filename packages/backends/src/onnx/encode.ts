// The little of an ONNX model that Consort writes itself.
import protobuf from 'protobufjs/minimal.js'
import { ATTRIBUTE, ENTRY, FUNCTION, GRAPH, MODEL, NODE, TENSOR } from './header.ts'
import { ELEMENT_TYPES } from './types.ts'

const SIZED = 2
const [INTEGER_ATTRIBUTE, STRING_ATTRIBUTE] = [2, 3]

const integer = (id: number, value: number) =>
  protobuf.Writer.create()
    .uint32(id << 3)
    .uint32(value)
    .finish()

function field(id: number, ...parts: (Uint8Array | string)[]): Uint8Array {
  const content = Buffer.concat(parts.map((part) => (typeof part === 'string' ? Buffer.from(part) : part)))
  return protobuf.Writer.create()
    .uint32((id << 3) | SIZED)
    .bytes(content)
    .finish()
}

export interface ModelNode {
  readonly operator: string
  readonly inputs: readonly string[]
  readonly output: string
  /** Whole numbers that are not negative. */
  readonly attributes?: Readonly<Record<string, number>>
}

export interface ModelWeights {
  readonly name: string
  readonly shape: readonly number[]
  readonly data: Float32Array | BigInt64Array
}

/** It is FP32, and a size of -1 is any size. */
type ModelValue = Omit<ModelWeights, 'data'>

interface Model {
  readonly opset: number
  readonly inputs: readonly ModelValue[]
  readonly output: ModelValue
  readonly nodes: readonly ModelNode[]
  readonly weights?: readonly ModelWeights[]
}

export function encodeModel({ opset, inputs, output, nodes, weights = [] }: Model): Buffer {
  const value = (id: number, { name, shape }: ModelValue) => {
    const axes = shape.map((size) => (size === -1 ? field(1) : field(1, integer(1, size))))
    return field(id, field(1, name), field(2, field(1, integer(1, ELEMENT_TYPES.FP32), field(2, ...axes))))
  }
  const attribute = ([name, value]: [string, number]) =>
    field(NODE.attribute, field(ATTRIBUTE.name, name), integer(3, value), integer(ATTRIBUTE.type, INTEGER_ATTRIBUTE))
  const node = ({ operator, inputs, output, attributes = {} }: ModelNode) => {
    const operands = [...inputs.map((name) => field(NODE.input, name)), field(NODE.output, output)]
    return field(GRAPH.node, ...operands, field(NODE.operator, operator), ...Object.entries(attributes).map(attribute))
  }
  const initializer = ({ name, shape, data }: ModelWeights) => {
    const type = integer(2, ELEMENT_TYPES[data instanceof Float32Array ? 'FP32' : 'INT64'])
    const bytes = field(TENSOR.rawData, new Uint8Array(data.buffer, data.byteOffset, data.byteLength))
    return field(GRAPH.initializer, ...shape.map((size) => integer(1, size)), type, field(TENSOR.name, name), bytes)
  }
  const values = [...inputs.map((input) => value(GRAPH.input, input)), value(GRAPH.output, output)]
  const graph = field(MODEL.graph, ...nodes.map(node), field(2, 'graph'), ...weights.map(initializer), ...values)
  return Buffer.concat([integer(MODEL.irVersion, 9), field(8, integer(2, opset)), graph])
}

/** Y = operator(inputs). Each tensor has `rank` axes of any size. */
function oneNodeModel(operator: string, inputs: readonly string[], rank: number): Buffer {
  const value = (name: string) => ({ name, shape: new Array<number>(rank).fill(-1) })
  const nodes = [{ operator, inputs, output: 'Y' }]
  return encodeModel({ opset: 13, inputs: inputs.map(value), output: value('Y'), nodes })
}

export const IDENTITY_MODEL = oneNodeModel('Identity', ['X'], 1)
export const CONVOLUTION_MODEL = oneNodeModel('Conv', ['X', 'W'], 4)

/** Gives a stretch of a file of weights, or undefined if it is to stay there. */
export type ReadWeights = (file: string, offset: number, length: number | undefined) => Uint8Array | undefined

/**
 * Changes two things that ONNX Runtime has no option for. The weights of a subgraph or function move into the model, since
 * it would map their file. A StringNormalizer that names no locale gets C.UTF-8 for en_US.UTF-8, which a container seldom has.
 */
export function rewriteModel(model: Uint8Array, readWeights: ReadWeights): Uint8Array {
  const inline = (tensor: Uint8Array): Uint8Array => {
    const entries = fieldsOf(tensor, TENSOR.externalData).map((entry) => [
      textOf(entry, ENTRY.key),
      textOf(entry, ENTRY.value),
    ])
    const { location, offset = 0, length } = Object.fromEntries(entries) as Record<string, string | undefined>
    const data = location && readWeights(location, Number(offset), length ? Number(length) : undefined)
    return data ? Buffer.concat([tensor, field(TENSOR.rawData, data), integer(TENSOR.dataLocation, 0)]) : tensor
  }
  const subgraph = (content: Uint8Array): Uint8Array => mapFields(graph(content), GRAPH.initializer, inline)
  const attribute = (content: Uint8Array) =>
    mapFields(mapFields(content, ATTRIBUTE.graph, subgraph), ATTRIBUTE.tensor, inline)
  const node = (content: Uint8Array) => withLocale(mapFields(content, NODE.attribute, attribute))
  const graph = (content: Uint8Array) => mapFields(content, GRAPH.node, node)
  return mapFields(mapFields(model, MODEL.graph, graph), MODEL.function, (body) => mapFields(body, FUNCTION.node, node))
}

function withLocale(node: Uint8Array): Uint8Array {
  const hasLocale = () =>
    fieldsOf(node, NODE.attribute).some((attribute) => textOf(attribute, ATTRIBUTE.name) === 'locale')
  if (process.platform !== 'linux' || textOf(node, NODE.operator) !== 'StringNormalizer' || hasLocale()) return node
  const locale = [
    field(ATTRIBUTE.name, 'locale'),
    field(ATTRIBUTE.text, 'C.UTF-8'),
    integer(ATTRIBUTE.type, STRING_ATTRIBUTE),
  ]
  return Buffer.concat([node, field(NODE.attribute, ...locale)])
}

function fieldsOf(message: Uint8Array, id: number): Uint8Array[] {
  const fields: Uint8Array[] = []
  for (const reader = protobuf.Reader.create(message); reader.pos < reader.len;) {
    const tag = reader.uint32()
    if (tag >>> 3 === id) fields.push(reader.bytes())
    else reader.skipType(tag & 7)
  }
  return fields
}

function textOf(message: Uint8Array, id: number): string {
  return new TextDecoder().decode(fieldsOf(message, id).at(-1))
}

function mapFields(message: Uint8Array, id: number, change: (content: Uint8Array) => Uint8Array): Uint8Array {
  const parts: Uint8Array[] = []
  for (const reader = protobuf.Reader.create(message); reader.pos < reader.len;) {
    const [start, tag] = [reader.pos, reader.uint32()]
    parts.push(
      tag >>> 3 === id ? field(id, change(reader.bytes())) : message.subarray(start, reader.skipType(tag & 7).pos),
    )
  }
  return Buffer.concat(parts)
}
