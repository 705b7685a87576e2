// Pipelines that do almost nothing, so that what is measured is the server.
import { ensembleConfig, modelConfig, writeModel } from '../scripts/generate.ts'
import type { Files } from '../scripts/generate/folder.ts'
import { Graph, type Shape, type Value } from '../scripts/onnx/graph.ts'
import { elementCount } from '../scripts/onnx/tensor.ts'
import { javascriptScript, pythonScript, pythonStep } from './sources.ts'
import type { Traffic } from './wrk.ts'

export interface Floats {
  readonly datatype: 'FP32'
  readonly shape: number[]
  readonly data: Float32Array
}

export interface Models {
  /** Also the name of the model to call. */
  readonly name: string
  write(repository: string): void
}

export interface Workload extends Models {
  readonly inputs: Readonly<Record<string, Floats>>
  readonly expected: Readonly<Record<string, Floats>>
  /** Whether all its models are Python ones, which is all that the Triton here can run. */
  readonly isPython: boolean
}

/** An ensemble whose steps run one after another. */
export interface Chain extends Workload {
  readonly steps: readonly string[]
  writeSteps(repository: string): void
}

/** One step of a chain, from a tensor X to a tensor Y. Dims leave out the batch axis. */
interface Link {
  readonly outputDims: Shape
  readonly isPython: boolean
  write(repository: string, name: string): void
  /** The same in plain JavaScript, for checking answers. */
  compute(x: Float32Array): Float32Array
}

export const MAX_BATCH_SIZE = 8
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
    isPython: false,
    write(repository, name) {
      const graph = new Graph()
      graph.output('Y', 'FP32', [-1, ...outputDims], build(graph, graph.input('X', 'FP32', [-1, ...dims])))
      writeModel(repository, name, modelConfig(signature(dims, outputDims)), { '1/model.onnx': graph.serialize() })
    },
  }
}

function pythonLink(dims: Shape, outputDims: Shape, expression: string, extra = ''): Omit<Link, 'compute'> {
  const config = modelConfig({ ...signature(dims, outputDims), backend: 'python', extra })
  return {
    outputDims,
    isPython: true,
    write: (repository, name) => writeModel(repository, name, config, { '1/model.py': pythonStep(expression) }),
  }
}

const plusOne = (x: Float32Array) => x.map((value) => value + 1)

/** The mean of each of `count` equal parts. */
const means = (count: number) => (x: Float32Array) => {
  const size = x.length / count
  const sum = (part: number) => x.subarray(part * size, (part + 1) * size).reduce((sum, value) => sum + value)
  return Float32Array.from({ length: count }, (_, part) => sum(part) / size)
}

const add = (dims: Shape, amount: number): Link => ({
  ...onnxLink(dims, dims, (graph, x) => graph.node('Add', [x, graph.constant('FP32', [], [amount])])),
  compute: (x) => x.map((value) => value + amount),
})

const addOne = (dims: Shape): Link => add(dims, 1)

const channelMeans: Link = {
  ...onnxLink(IMAGE, [3], (graph, x) => graph.node('ReduceMean', [x], { axes: [2, 3], keepdims: 0 })),
  compute: means(3),
}

const pythonAddOne = (dims: Shape): Link => ({ ...pythonLink(dims, dims, 'x + 1'), compute: plusOne })

const pythonMeans: Link = {
  ...pythonLink(IMAGE, VECTOR, 'x.reshape(len(x), 16, -1).mean(axis=2)'),
  compute: means(16),
}

/** Each link is a model of its own. */
function chain(name: string, dims: Shape, links: readonly Link[]): Chain {
  const X = sampleFloats([1, ...dims])
  const { outputDims } = links.at(-1)!
  const data = links.reduce((x, link) => link.compute(x), X.data)
  const tensor = (index: number) => (index === 0 ? 'X' : index === links.length ? 'Y' : `after_${index}`)
  const models = links.map((_, index) => `${name}_${index + 1}`)
  const steps = models.map((model, index) => ({
    model,
    inputs: { X: tensor(index) },
    outputs: { Y: tensor(index + 1) },
  }))
  const writeSteps = (repository: string) => links.forEach((link, index) => link.write(repository, models[index]!))
  return {
    name,
    inputs: { X },
    expected: { Y: { datatype: 'FP32', shape: [1, ...outputDims], data } },
    isPython: links.every((link) => link.isPython),
    steps: models,
    writeSteps,
    write(repository) {
      writeSteps(repository)
      writeModel(repository, name, ensembleConfig({ ...signature(dims, outputDims), steps }), { '1/': '' })
    },
  }
}

/** The work of a chain, done by a model that calls its steps in turn and has up to `concurrency` requests under way. */
export function scripted(
  name: string,
  { inputs, expected, isPython, steps, writeSteps }: Chain,
  backend: 'python' | 'javascript',
  concurrency = 1,
): Workload {
  const overlaps = concurrency > 1
  const config = modelConfig({
    ...signature(inputs.X!.shape.slice(1), expected.Y!.shape.slice(1)),
    backend,
    extra: overlaps ? `parameters { key: "max_concurrent_executions" value { string_value: "${concurrency}" } }` : '',
  })
  const files: Files =
    backend === 'python' ? { '1/model.py': pythonScript(steps, overlaps) } : { '1/model.mjs': javascriptScript(steps) }
  return {
    name,
    inputs,
    expected,
    isPython: isPython && backend === 'python',
    write(repository) {
      writeSteps(repository)
      writeModel(repository, name, config, files)
    },
  }
}

/** ONNX steps that each add 1 to `width` floats. */
export function adders(name: string, steps: number, width = VECTOR[0]!): Chain {
  return chain(name, [width], Array(steps).fill(addOne([width])))
}

/** One step by itself, in no ensemble. */
function single(name: string, link: Link): Workload {
  const { inputs, expected, isPython } = chain(name, VECTOR, [link])
  return { name, inputs, expected, isPython, write: (repository) => link.write(repository, name) }
}

/** ONNX models that are called in turn. Each adds its own number, so an answer from another would be noticed. */
export function manyModels(count: number): Models & Traffic {
  const models = Array.from({ length: count }, (_, at) => single(`add_${at + 1}`, add(VECTOR, at + 1)))
  return {
    name: `${count} models`,
    exchanges: models.map(({ name, inputs, expected }) => ({ model: name, inputs, expected })),
    write: (repository) => models.forEach((model) => model.write(repository)),
  }
}

/** A Python model that sleeps for each request, and refuses those that find `queueSize` waiting. 0 is no bound. */
export function queued(serviceMs: number, queueSize: number): Workload {
  const batching = `dynamic_batching { default_queue_policy { max_queue_size: ${queueSize} } }`
  const link = pythonLink(VECTOR, VECTOR, `time.sleep(${serviceMs}e-3) or x + 1`, batching)
  return single('queued', { ...link, compute: plusOne })
}

export const TINY = adders('tiny', 3)
export const PYTHON_CHAIN = chain('python', VECTOR, Array(3).fill(pythonAddOne(VECTOR)))

export const WORKLOADS: readonly Workload[] = [
  TINY,
  adders('deep', 10),
  chain('image', IMAGE, [addOne(IMAGE), addOne(IMAGE), channelMeans]),
  PYTHON_CHAIN,
  chain('python-image', IMAGE, [pythonAddOne(IMAGE), pythonAddOne(IMAGE), pythonMeans]),
  scripted('bls', PYTHON_CHAIN, 'python'),
]
