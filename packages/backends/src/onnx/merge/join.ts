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
import { graphsIn, type Graph, type Model, type Node, type Value } from './format.ts'
import { isStandard } from './rules.ts'

export interface Part {
  readonly model: Model
  /** For each input that the step before feeds, the name of its output. */
  readonly sources: ReadonlyMap<string, string>
}

const SEAM = 'seam'
const SHAPE_TYPE: Value['type'] = { tensor: { elementType: ONNX_TYPES.INT64.code, shape: { axes: [{}] } } }

/** A step's name for something, in the joined graph. */
export const nameIn = (step: number, name: string): string => name && `${step}/${name}`

/** The output that tells the shape of what a step's input was fed. */
export const shapeNameOf = (step: number, input: string): string => `shape/${nameIn(step, input)}`

/** The parts are used up. Throws if they need different versions of an operator set. */
export function join(parts: readonly Part[], tellsShapes: boolean): Model {
  const operatorSets = operatorSetsOf(parts.map(({ model }) => model))
  const joined: Graph = {
    name: 'merged',
    nodes: [],
    initializers: [{ name: SEAM, shape: [0], elementType: ONNX_TYPES.INT64.code }],
    inputs: [{ name: SEAM, type: SHAPE_TYPE }],
    outputs: [],
    values: [],
    sparseInitializers: [],
  }
  parts.forEach(({ model: { graph }, sources }, step) => {
    for (const [input, output] of sources) {
      let from = nameIn(step - 1, output)
      if (tellsShapes) {
        // It is read from a copy that has no declared shape, which the optimiser would take on trust.
        const [copy, shape] = [`copy/${nameIn(step, input)}`, shapeNameOf(step, input)]
        joined.nodes.push(node('Expand', [from, SEAM], copy), node('Shape', [copy], shape))
        joined.outputs.push({ name: shape, type: SHAPE_TYPE })
        from = copy
      }
      joined.nodes.push(node('Expand', [from, SEAM], nameIn(step, input)))
    }
    for (const input of graph.inputs) (sources.has(input.name) ? joined.values : joined.inputs).push(input)
    joined.nodes.push(...graph.nodes)
    joined.initializers.push(...graph.initializers)
    joined.outputs.push(...graph.outputs)
    joined.values.push(...graph.values)
    for (const each of graphsIn(graph)) rename(each, step)
  })
  const irVersion = Math.max(...parts.map(({ model }) => model.irVersion))
  return { irVersion, graph: joined, operatorSets, functions: [] }
}

function operatorSetsOf(models: readonly Model[]): Model['operatorSets'] {
  const versions = new Map<string, number>()
  for (const { graph, operatorSets } of models) {
    const used = new Set(graphsIn(graph).flatMap(({ nodes }) => nodes.map(({ domain }) => domain)))
    for (const set of operatorSets.filter((set) => isStandard(set) || used.has(set.domain))) {
      const domain = isStandard(set) ? '' : set.domain
      const other = versions.get(domain) ?? set.version
      if (other !== set.version) {
        throw new Error(`their operator sets differ: ${domain || 'ai.onnx'} ${other} and ${set.version}`)
      }
      versions.set(domain, set.version)
    }
  }
  return Array.from(versions, ([domain, version]) => ({ domain, version }))
}

function node(operator: string, inputs: string[], output: string): Node {
  return { name: '', domain: '', operator, inputs, outputs: [output], attributes: [] }
}

function rename({ nodes, initializers, inputs, outputs, values }: Graph, step: number): void {
  const prefixed = (name: string): string => nameIn(step, name)
  for (const named of [...nodes, ...initializers, ...inputs, ...outputs, ...values]) named.name = prefixed(named.name)
  // Axes of the same name are taken to be of the same size.
  const axes = [...inputs, ...outputs, ...values].flatMap(({ type }) => type?.tensor?.shape?.axes ?? [])
  for (const axis of axes) if (axis.name) axis.name = prefixed(axis.name)
  for (const node of nodes) {
    node.inputs = node.inputs.map(prefixed)
    node.outputs = node.outputs.map(prefixed)
  }
}
