// The parts of a transformer's graph, over weights under the names of Hugging Face's transformers.
import { ELEMENT_TYPES, Graph, type Attributes, type Value } from '../onnx/graph.ts'
import type { Weights } from './weights.ts'

export interface Sizes {
  readonly width: number
  readonly heads: number
  readonly epsilon: number
}

/** Added to a score, it leaves nothing after the softmax. Unlike minus infinity, it can be multiplied by 0. */
const NEVER = -1e30

export class Transformer extends Graph {
  readonly #weights: Weights
  readonly #sizes: Sizes

  constructor(weights: Weights, sizes: Sizes) {
    super()
    this.#weights = weights
    this.#sizes = sizes
  }

  weight(name: string): Value {
    const { datatype, shape, data } = this.#weights(name)
    return this.constant(datatype, shape, data)
  }

  float = (value: number) => this.constant('FP32', [], [value])
  integer = (value: number) => this.constant('INT64', [], [value])
  integers = (...values: number[]) => this.constant('INT64', [values.length], values)
  add = (...terms: Value[]) => terms.reduce((sum, term) => this.node('Add', [sum, term]))
  multiply = (...factors: Value[]) => factors.reduce((product, factor) => this.node('Mul', [product, factor]))
  transpose = (x: Value, ...perm: number[]) => this.node('Transpose', [x], { perm })
  pick = (x: Value, index: number, axis = 0) => this.node('Gather', [x, this.integer(index)], { axis })
  size = (x: Value, axis: number) => this.pick(this.node('Shape', [x]), axis)
  range = (start: Value, end: Value) => this.node('Range', [start, end, this.integer(1)])

  /** PyTorch stores the matrix as [outputs, inputs]. ONNX Runtime turns it once, when it loads the graph. */
  linear(x: Value, name: string): Value {
    const matrix = this.transpose(this.weight(`${name}.weight`), 1, 0)
    return this.add(this.node('MatMul', [x, matrix]), this.weight(`${name}.bias`))
  }

  normalise(x: Value, name: string): Value {
    const attributes: Attributes = { epsilon: { float: this.#sizes.epsilon } }
    return this.node('LayerNormalization', [x, this.weight(`${name}.weight`), this.weight(`${name}.bias`)], attributes)
  }

  /** [batch, token, width] to [batch, head, token, its share of the width]. */
  splitHeads(x: Value): Value {
    const { width, heads } = this.#sizes
    return this.transpose(this.node('Reshape', [x, this.integers(0, 0, heads, width / heads)]), 0, 2, 1, 3)
  }

  /** What `attend` adds to its scores, from a BOOL tensor that is true where a key must not be seen. */
  hide(hidden: Value): Value {
    return this.multiply(this.node('Cast', [hidden], { to: ELEMENT_TYPES.FP32 }), this.float(NEVER))
  }

  /** Takes the three by head, and gives the heads joined again. */
  attend(queries: Value, keys: Value, values: Value, mask: Value): Value {
    const { width, heads } = this.#sizes
    const products = this.node('MatMul', [queries, this.transpose(keys, 0, 1, 3, 2)])
    const scores = this.add(this.multiply(products, this.float(Math.sqrt(heads / width))), mask)
    const mixed = this.node('MatMul', [this.node('Softmax', [scores]), values])
    return this.node('Reshape', [this.transpose(mixed, 0, 2, 1, 3), this.integers(0, 0, width)])
  }
}
