// The little of an ONNX model that Consort writes itself.
import protobuf from 'protobufjs/minimal.js'
import { ATTRIBUTE, ENTRY, FUNCTION, GRAPH, MODEL, NODE, TENSOR } from './header.ts'

const [SIZED, STRING_ATTRIBUTE] = [2, 3]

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

/** Y = operator(inputs), in opset 13. Each tensor is FP32, with `rank` axes of any size. */
function oneNodeModel(operator: string, inputs: readonly string[], rank: number): Buffer {
  const shape = field(2, ...Array.from({ length: rank }, () => field(1)))
  const value = (id: number, name: string) => field(id, field(1, name), field(2, field(1, integer(1, 1), shape)))
  const operands = inputs.map((name) => field(NODE.input, name))
  const node = field(GRAPH.node, ...operands, field(NODE.output, 'Y'), field(NODE.operator, operator))
  const values = [...inputs.map((name) => value(GRAPH.input, name)), value(GRAPH.output, 'Y')]
  const graph = field(MODEL.graph, node, field(2, operator), ...values)
  return Buffer.concat([integer(MODEL.irVersion, 8), field(8, integer(2, 13)), graph])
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
