// Ensembles that do almost nothing, so that what is measured is the server.
import { ensembleConfig, modelConfig, writeModel } from '../scripts/generate.ts'
import { Graph, type Shape, type Value } from '../scripts/onnx/graph.ts'
import { elementCount } from '../scripts/onnx/tensor.ts'

export interface Floats {
  readonly datatype: 'FP32'
  readonly shape: number[]
  readonly data: Float32Array
}

export interface Workload {
  /** Also the name of the model to call. */
  readonly name: string
  readonly inputs: Readonly<Record<string, Floats>>
  readonly expected: Readonly<Record<string, Floats>>
  write(repository: string): void
}

/** One step of a chain, from a tensor X to a tensor Y. Dims leave out the batch axis. */
interface Link {
  readonly outputDims: Shape
  write(repository: string, name: string): void
  /** The same in plain JavaScript, for checking answers. */
  compute(x: Float32Array): Float32Array
}

const MAX_BATCH_SIZE = 8
const VECTOR = [16]
const IMAGE = [3, 224, 224]

/** Varied values that add up exactly. */
export function sampleFloats(shape: Shape): Floats {
  const count = elementCount(shape)
  const data = Float32Array.from({ length: count }, (_, index) => (index % 7) / 4 + Math.floor((4 * index) / count))
  return { datatype: 'FP32', shape: [...shape], data }
}

function signature(dims: Shape, outputDims: Shape) {
  return {
    maxBatchSize: MAX_BATCH_SIZE,
    inputs: [{ name: 'X', datatype: 'FP32', dims }],
    outputs: [{ name: 'Y', datatype: 'FP32', dims: outputDims }],
  } as const
}

function onnxLink(dims: Shape, outputDims: Shape, build: (graph: Graph, x: Value) => Value): Omit<Link, 'compute'> {
  return {
    outputDims,
    write(repository, name) {
      const graph = new Graph()
      graph.output('Y', 'FP32', [-1, ...outputDims], build(graph, graph.input('X', 'FP32', [-1, ...dims])))
      writeModel(repository, name, modelConfig(signature(dims, outputDims)), { '1/model.onnx': graph.serialize() })
    },
  }
}

function addOne(dims: Shape): Link {
  return {
    ...onnxLink(dims, dims, (graph, x) => graph.node('Add', [x, graph.constant('FP32', [], [1])])),
    compute: (x) => x.map((value) => value + 1),
  }
}

const channelMeans: Link = {
  ...onnxLink(IMAGE, [3], (graph, x) => graph.node('ReduceMean', [x], { axes: [2, 3], keepdims: 0 })),
  compute(x) {
    const size = x.length / 3
    const mean = (plane: Float32Array) => plane.reduce((sum, value) => sum + value) / size
    return Float32Array.from([0, 1, 2], (channel) => mean(x.subarray(channel * size, (channel + 1) * size)))
  },
}

/** Each link is a model of its own. */
function chain(name: string, dims: Shape, links: readonly Link[]): Workload {
  const X = sampleFloats([1, ...dims])
  const { outputDims } = links.at(-1)!
  const data = links.reduce((x, link) => link.compute(x), X.data)
  const tensor = (index: number) => (index === 0 ? 'X' : index === links.length ? 'Y' : `after_${index}`)
  return {
    name,
    inputs: { X },
    expected: { Y: { datatype: 'FP32', shape: [1, ...outputDims], data } },
    write(repository) {
      const steps = links.map((link, index) => {
        const model = `${name}_${index + 1}`
        link.write(repository, model)
        return { model, inputs: { X: tensor(index) }, outputs: { Y: tensor(index + 1) } }
      })
      writeModel(repository, name, ensembleConfig({ ...signature(dims, outputDims), steps }), { '1/': '' })
    },
  }
}

export const TINY = chain('tiny', VECTOR, Array(3).fill(addOne(VECTOR)))

export const WORKLOADS: readonly Workload[] = [
  TINY,
  chain('deep', VECTOR, Array(10).fill(addOne(VECTOR))),
  chain('image', IMAGE, [addOne(IMAGE), addOne(IMAGE), channelMeans]),
]
