// ResNet-50 and an encoder of MiniLM's size, with seeded random weights. They are FP16 inside and FP32 between steps.
import { toHalf } from '../../packages/tensor/dist/index.js'
import { seeded } from '../../scripts/chance.ts'
import { Transformer } from '../../scripts/examples/transformer.ts'
import { ELEMENT_TYPES, Graph, type Shape, type Tensor, type Value } from '../../scripts/onnx/graph.ts'
import { elementCount } from '../../scripts/onnx/tensor.ts'

/** Its dims leave out the batch axis. */
export interface Port {
  readonly datatype: 'UINT8' | 'INT64' | 'FP32'
  readonly dims: Shape
}

/** One step, from a tensor X to a tensor Y. */
export interface Network {
  readonly input: Port
  readonly output: Port
  serialize(): Uint8Array
}

export interface ResnetSizes {
  readonly side: number
  /** The channels after the first convolution. */
  readonly width: number
  /** In each of the four stages. */
  readonly blocks: readonly number[]
  readonly classes: number
}

export interface EncoderSizes {
  readonly tokens: number
  readonly vocabulary: number
  readonly width: number
  readonly heads: number
  readonly layers: number
}

const BEST = 5
const WEIGHT_LEVELS = 4096
/** Scales what a residual block adds, so that activations stay far below the largest FP16 number. */
const BRANCH_GAIN = 0.3

const floats = (...dims: number[]): Port => ({ datatype: 'FP32', dims })
const cast = (graph: Graph, x: Value, to: 'FP16' | 'FP32') => graph.node('Cast', [x], { to: ELEMENT_TYPES[to] })

/** Gives FP16 tensors whose elements are spread evenly around `mean`. */
function randomWeights(seed: number) {
  const pick = seeded(seed)
  return (shape: Shape, deviation: number, mean = 0): Tensor => {
    const levels = Uint16Array.from({ length: WEIGHT_LEVELS }, (_, at) =>
      toHalf('FP16', mean + deviation * Math.sqrt(3) * ((2 * at + 1) / WEIGHT_LEVELS - 1)),
    )
    const data = new Uint16Array(elementCount(shape))
    for (let at = 0; at < data.length; at++) data[at] = levels[pick(WEIGHT_LEVELS)]!
    return { datatype: 'FP16', shape, data }
  }
}

function network<G extends Graph>(
  input: Port,
  output: Port,
  newGraph: () => G,
  build: (graph: G, x: Value) => Value,
): Network {
  const serialize = () => {
    const graph = newGraph()
    const y = build(graph, graph.input('X', input.datatype, [-1, ...input.dims]))
    graph.output('Y', output.datatype, [-1, ...output.dims], y)
    return graph.serialize()
  }
  return { input, output, serialize }
}

/** Each convolution has a bias in the place of its batch normalisation, as it has once that is folded. */
class Resnet extends Graph {
  readonly #random = randomWeights(1)
  readonly #sizes: ResnetSizes

  constructor(sizes: ResnetSizes) {
    super()
    this.#sizes = sizes
  }

  firstStage(pixels: Value): Value {
    const x = this.#relu(this.#convolve(pixels, 3, this.#sizes.width, 7, 2))
    return this.#stage(this.node('MaxPool', [x], { kernel_shape: [3, 3], strides: [2, 2], pads: [1, 1, 1, 1] }), 0)
  }

  laterStages(maps: Value): Value {
    const { width, classes } = this.#sizes
    const last = [1, 2, 3].reduce((x, stage) => this.#stage(x, stage), maps)
    const pooled = this.node('Flatten', [this.node('GlobalAveragePool', [last])])
    return this.node('MatMul', [pooled, this.#weight([32 * width, classes], (32 * width) ** -0.5)])
  }

  #stage(x: Value, stage: number): Value {
    const inner = this.#sizes.width * 2 ** stage
    for (let block = 0; block < this.#sizes.blocks[stage]!; block++) {
      const from = block > 0 ? 4 * inner : stage > 0 ? 2 * inner : inner
      const stride = block === 0 && stage > 0 ? 2 : 1
      const narrowed = this.#relu(this.#convolve(x, from, inner, 1, 1))
      const mixed = this.#relu(this.#convolve(narrowed, inner, inner, 3, stride))
      const shortcut = block > 0 ? x : this.#convolve(x, from, 4 * inner, 1, stride, 1)
      x = this.#relu(this.node('Add', [this.#convolve(mixed, inner, 4 * inner, 1, 1, BRANCH_GAIN), shortcut]))
    }
    return x
  }

  #convolve(x: Value, from: number, to: number, side: number, stride: number, gain = Math.SQRT2): Value {
    const kernel = this.#weight([to, from, side, side], gain / Math.sqrt(from * side * side))
    const attributes = { strides: [stride, stride], pads: Array<number>(4).fill(side >> 1) }
    return this.node('Conv', [x, kernel, this.#weight([to], 0.01)], attributes)
  }

  #relu = (x: Value) => this.node('Relu', [x])
  #weight = (shape: Shape, deviation: number) => this.constant('FP16', shape, this.#random(shape, deviation).data)
}

export function imageNetworks(sizes: ResnetSizes) {
  const { side, width, classes } = sizes
  const photo: Port = { datatype: 'UINT8', dims: [side, side, 3] }
  const [pixels, maps, scores] = [floats(3, side, side), floats(4 * width, side / 4, side / 4), floats(classes)]
  const newGraph = () => new Resnet(sizes)
  const inHalves = (input: Port, output: Port, build: (graph: Resnet, x: Value) => Value) =>
    network(input, output, newGraph, (graph, x) => cast(graph, build(graph, cast(graph, x, 'FP16')), 'FP32'))
  return {
    normalise: network(photo, pixels, newGraph, (graph, x) => {
      const centred = graph.node('Sub', [cast(graph, x, 'FP32'), graph.constant('FP32', [3], [124, 116, 104])])
      const scaled = graph.node('Div', [centred, graph.constant('FP32', [3], [58, 57, 57])])
      return graph.node('Transpose', [scaled], { perm: [0, 3, 1, 2] })
    }),
    resnet: inHalves(pixels, scores, (graph, x) => graph.laterStages(graph.firstStage(x))),
    firstStage: inHalves(pixels, maps, (graph, x) => graph.firstStage(x)),
    laterStages: inHalves(maps, scores, (graph, x) => graph.laterStages(x)),
    // It gives the scores and not their classes, because rounding can swap two classes whose scores are close.
    best: network(scores, floats(BEST), newGraph, (graph, x) => {
      return graph.multiNode('TopK', [x, graph.constant('INT64', [1], [BEST])], 2)[0]!
    }),
  }
}

class Encoder extends Transformer {
  override float = (value: number) => this.constant('FP16', [], [toHalf('FP16', value)])

  /** A weight's name gives only its shape and scale. Each use of a name draws new values. */
  constructor({ tokens, vocabulary, width, heads }: EncoderSizes) {
    const random = randomWeights(2)
    const linear = (name: string, from: number, to: number, gain: number) => ({
      [`${name}.weight`]: () => random([to, from], gain / Math.sqrt(from)),
      [`${name}.bias`]: () => random([to], 0.01),
    })
    const weights: Record<string, () => Tensor> = {
      words: () => random([vocabulary, width], 1),
      positions: () => random([tokens, width], 0.3),
      'norm.weight': () => random([width], 0.05, 1),
      'norm.bias': () => random([width], 0.01),
      ...linear('project', width, width, 1),
      ...linear('join', width, width, BRANCH_GAIN),
      ...linear('widen', width, 4 * width, 1),
      ...linear('narrow', 4 * width, width, BRANCH_GAIN),
    }
    super((name) => weights[name]!(), { width, heads, epsilon: 1e-5 })
  }

  layer(x: Value): Value {
    const { add, multiply, float } = this
    const project = () => this.splitHeads(this.linear(x, 'project'))
    const attended = this.attend(project(), project(), project(), float(0))
    const y = this.normalise(add(this.linear(attended, 'join'), x), 'norm')
    const wide = this.linear(y, 'widen')
    const gelu = multiply(
      wide,
      add(this.node('Erf', [this.node('Div', [wide, float(Math.SQRT2)])]), float(1)),
      float(0.5),
    )
    return this.normalise(add(this.linear(gelu, 'narrow'), y), 'norm')
  }
}

export function textNetworks(sizes: EncoderSizes) {
  const { tokens, width, layers } = sizes
  const vectors = floats(tokens, width)
  const newGraph = () => new Encoder(sizes)
  return {
    encode: network({ datatype: 'INT64', dims: [tokens] }, vectors, newGraph, (graph, ids) => {
      const words = graph.node('Gather', [graph.weight('words'), ids])
      let x = graph.normalise(graph.add(words, graph.weight('positions')), 'norm')
      for (let layer = 0; layer < layers; layer++) x = graph.layer(x)
      return cast(graph, x, 'FP32')
    }),
    pool: network(vectors, floats(width), newGraph, (graph, x) => {
      const mean = graph.node('ReduceMean', [x], { axes: [1], keepdims: 0 })
      return graph.node('Div', [mean, graph.node('ReduceL2', [mean], { axes: [1] })])
    }),
  }
}
