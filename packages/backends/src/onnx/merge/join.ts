/*
 * Joins the graphs of a chain into one.
 *
 *   step 0 ─► 0/Y ─► Expand(0/Y, seam) ─► 1/X ─► step 1
 *
 * ONNX Runtime must optimise each step as it would alone, or the bits change: it would fuse a MatMul with the next
 * step's Add, and choose kernels by shapes that only the step before knows. So every step's outputs stay outputs of the
 * graph, and reach the next step through a copy that the optimiser cannot see through: an Expand to a shape that is
 * empty, but that a caller could override. What comes out has the type that the next step declared, and no more.
 */
import { ONNX_TYPES } from '../binding.ts'
import type { Graph, Model, Node } from './format.ts'

export interface Part {
  readonly model: Model
  /** For each input that the step before feeds, the name of its output. */
  readonly sources: ReadonlyMap<string, string>
}

const SEAM = 'seam'
/** ONNX's TypeProto for INT64 [-1]: tensor_type { elem_type: 7 shape { dim {} } }. */
const SEAM_TYPE = Uint8Array.of(0x0a, 6, 0x08, 7, 0x12, 2, 0x0a, 0)

/** A step's name for something, in the joined graph. */
export const nameIn = (step: number, name: string): string => name && `${step}/${name}`

/** The parts have the same operator set. They are used up. */
export function join(parts: readonly Part[]): Model {
  const joined: Graph = {
    name: 'merged',
    nodes: [],
    initializers: [{ name: SEAM, shape: [0], elementType: ONNX_TYPES.INT64.code }],
    inputs: [{ name: SEAM, type: SEAM_TYPE }],
    outputs: [],
    values: [],
    sparseInitializers: [],
  }
  parts.forEach(({ model: { graph }, sources }, step) => {
    for (const [input, output] of sources) joined.nodes.push(seam(nameIn(step - 1, output), nameIn(step, input)))
    for (const input of graph.inputs) (sources.has(input.name) ? joined.values : joined.inputs).push(input)
    joined.nodes.push(...graph.nodes)
    joined.initializers.push(...graph.initializers)
    joined.outputs.push(...graph.outputs)
    joined.values.push(...graph.values)
    rename(graph, step)
  })
  const irVersion = Math.max(...parts.map(({ model }) => model.irVersion))
  return { irVersion, graph: joined, operatorSets: parts[0]!.model.operatorSets, functions: [] }
}

function seam(from: string, to: string): Node {
  return { name: '', domain: '', operator: 'Expand', inputs: [from, SEAM], outputs: [to], attributes: [] }
}

function rename({ nodes, initializers, inputs, outputs, values }: Graph, step: number): void {
  const prefixed = (name: string): string => nameIn(step, name)
  for (const named of [...nodes, ...initializers, ...inputs, ...outputs, ...values]) named.name = prefixed(named.name)
  for (const node of nodes) {
    node.inputs = node.inputs.map(prefixed)
    node.outputs = node.outputs.map(prefixed)
  }
}
