// What an ONNX file says of itself, read without ONNX Runtime. Its weights are stepped over, and never read.
import { closeSync, openSync } from 'node:fs'
import { isAbsolute, normalize, sep } from 'node:path'
import type { FileSignature } from '@consort/config'
import { ProtobufFile, type Field, type Span } from './protobuf-file.ts'
import { outputsOfKnownShape, type GraphNode } from './shapes.ts'
import { toSignature, type ValueInfo } from './types.ts'

export interface OnnxHeader extends FileSignature {
  /** The files that hold its weights, relative to its folder and inside it. */
  readonly weightFiles: readonly string[]
  /** The outputs whose shapes follow from the shapes of the inputs. */
  readonly knownShapes: readonly string[]
  /** Whether cuDNN has to plan for each new shape of its inputs. */
  readonly hasConvolutions: boolean
  /** Whether it is quantised, or has weights in half precision. Its inputs and outputs need not show that. */
  readonly hasLowPrecision: boolean
  /** Whether `rewriteModel` may have something to change. */
  readonly needsRewrite: boolean
}

export const MODEL = { irVersion: 1, graph: 7, function: 25 }
export const GRAPH = { node: 1, initializer: 5, input: 11, output: 12 }
export const NODE = { input: 1, output: 2, operator: 4, attribute: 5, domain: 7 }
export const ATTRIBUTE = { name: 1, text: 4, tensor: 5, graph: 6, type: 20 }
export const FUNCTION = { node: 7 }
export const TENSOR = { dataType: 2, name: 8, rawData: 9, externalData: 13, dataLocation: 14 }
export const ENTRY = { key: 1, value: 2 }
const VALUE = { name: 1, type: 2 }
const TYPE = { tensor: 1, optional: 9 }
const OPTIONAL_TYPE = { contained: 1 }
const TENSOR_TYPE = { elementType: 1, shape: 2 }
const SHAPE = { axis: 1 }
const AXIS = { size: 1 }

const QUANTISED_OPERATOR = /[Qq]uantize|^Q[A-Z]|NBits$|Bnb4$/
/** FLOAT16 and BFLOAT16 */
const HALF_TYPES = [10, 16]

/** From this version on, an input that is also an initializer may be given. */
const FIRST_IR_WITH_DEFAULTS = 4

/** Undefined for a file in ONNX Runtime's own format. Throws if it is no model at all. */
export function readOnnxHeader(path: string): OnnxHeader | undefined {
  const descriptor = openSync(path, 'r')
  try {
    const file = new ProtobufFile(descriptor, path)
    if (file.whole.end >= 8 && file.text({ start: 4, end: 8 }) === 'ORTM') return undefined
    const graph = file.find(file.whole, MODEL.graph)
    if (!graph) throw file.malformed('it has no graph')
    return readModel(file, graph)
  } finally {
    closeSync(descriptor)
  }
}

function readModel(file: ProtobufFile, graph: Field): OnnxHeader {
  const texts = (message: Span, id: number): string[] => file.all(message, id).map((field) => file.text(field))
  const tensors = file.all(graph, GRAPH.initializer)
  const constants = new Set(tensors.flatMap((tensor) => texts(tensor, TENSOR.name)))
  const ownTensorCount = tensors.length
  const ownNodes = file.all(graph, GRAPH.node)
  // The nodes of subgraphs join the list while it is walked.
  const nodes = [...ownNodes, ...file.all(file.whole, MODEL.function).flatMap((body) => file.all(body, FUNCTION.node))]
  for (const node of nodes) {
    for (const attribute of file.all(node, NODE.attribute)) {
      const subgraph = file.find(attribute, ATTRIBUTE.graph)
      for (const tensor of [...file.all(attribute, ATTRIBUTE.tensor), ...file.all(subgraph, GRAPH.initializer)])
        tensors.push(tensor)
      for (const inner of file.all(subgraph, GRAPH.node)) nodes.push(inner)
    }
  }
  const operators = nodes.map((node) => file.text(file.find(node, NODE.operator)))
  const described = ownNodes.map((node, at): GraphNode => {
    const [inputs, outputs] = [texts(node, NODE.input), texts(node, NODE.output)]
    return { operator: operators[at]!, domain: file.text(file.find(node, NODE.domain)), inputs, outputs }
  })

  const hasDefaults = (file.find(file.whole, MODEL.irVersion)?.value ?? 0) >= FIRST_IR_WITH_DEFAULTS
  const values = (id: number) => file.all(graph, id).map((value) => readValue(file, value))
  const inputs = values(GRAPH.input).flatMap((input): ValueInfo | [] => {
    return !constants.has(input.name) ? input : hasDefaults ? { ...input, presence: 'has default' } : []
  })
  const signature = toSignature(inputs, values(GRAPH.output))
  const names = (list: FileSignature['inputs']): string[] => list.map(({ name }) => name)
  return {
    ...signature,
    // These operators choose one scale for their whole input.
    mixesRows: operators.some((operator) => operator.startsWith('DynamicQuantize')),
    weightFiles: weightFilesOf(file, tensors),
    knownShapes: outputsOfKnownShape(described, names(signature.inputs), constants, names(signature.outputs)),
    hasConvolutions: operators.some((operator) => /Conv(Transpose)?$/.test(operator)),
    hasLowPrecision:
      operators.some((operator) => QUANTISED_OPERATOR.test(operator)) ||
      tensors.some((tensor) => HALF_TYPES.includes(file.find(tensor, TENSOR.dataType)?.value ?? 0)),
    needsRewrite:
      operators.includes('StringNormalizer') || weightFilesOf(file, tensors.slice(ownTensorCount)).length > 0,
  }
}

function weightFilesOf(file: ProtobufFile, tensors: readonly Span[]): string[] {
  const locations = tensors
    .flatMap((tensor) => file.all(tensor, TENSOR.externalData))
    .filter((entry) => file.text(file.find(entry, ENTRY.key)) === 'location')
    .map((entry) => file.text(file.find(entry, ENTRY.value)))
  const stray = locations.find((name) => isAbsolute(name) || normalize(name).split(sep)[0] === '..')
  if (stray !== undefined) throw new Error(`its weights must be inside its own folder, but it names '${stray}'`)
  return [...new Set(locations)]
}

function readValue(file: ProtobufFile, value: Field): ValueInfo {
  const type = file.find(value, VALUE.type)
  const contained = file.find(file.find(type, TYPE.optional), OPTIONAL_TYPE.contained)
  const tensor = file.find(contained ?? type, TYPE.tensor)
  const shape = file.find(tensor, TENSOR_TYPE.shape)
  const sizeOf = (axis: Field) => {
    const size = file.find(axis, AXIS.size)?.value ?? -1
    // A negative size is written as a huge one.
    return Number.isSafeInteger(size) ? size : -1
  }
  return {
    name: file.text(file.find(value, VALUE.name)),
    elementType: tensor && (file.find(tensor, TENSOR_TYPE.elementType)?.value ?? 0),
    shape: shape && file.all(shape, SHAPE.axis).map(sizeOf),
    presence: contained && 'optional',
  }
}
