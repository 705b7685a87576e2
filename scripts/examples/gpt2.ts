// distilgpt2 as an ONNX graph, which continues one text.
import type { Value } from '../onnx/graph.ts'
import type { Weights } from './weights.ts'
import { Transformer } from './transformer.ts'

const LAYERS = 6
const WIDTH = 768
const HEADS = 12
const VOCABULARY = 50257

/** Each layer's keys and then its values, by head and token. */
const CACHE = [2 * LAYERS, HEADS, -1, WIDTH / HEADS]

/** Takes the new tokens and the cache of those before them. Gives the next token's logits, and the cache of all. */
export function languageModel(weights: Weights): Uint8Array {
  const graph = new Transformer((name) => weights(`transformer.${name}`), { width: WIDTH, heads: HEADS, epsilon: 1e-5 })
  const { add, multiply, float, integers } = graph
  const ids = graph.input('input_ids', 'INT64', [1, -1])
  const past = graph.input('past', 'FP32', CACHE)

  const gelu = (x: Value) => {
    const inner = multiply(add(x, multiply(x, x, x, float(0.044715))), float(Math.sqrt(2 / Math.PI)))
    return multiply(x, add(graph.node('Tanh', [inner]), float(1)), float(0.5))
  }

  const start = graph.size(past, 2)
  const end = add(start, graph.size(ids, 1))
  const positions = graph.range(start, end)
  const column = graph.node('Unsqueeze', [positions, integers(1)])
  const mask = graph.hide(graph.node('Greater', [graph.range(graph.integer(0), end), column]))

  const earlier = graph.multiNode('Split', [past], 2 * LAYERS)
  const present: Value[] = []
  /** Gives the next entry of the cache, with `added` after its tokens. */
  function remember(added: Value): Value {
    present.push(graph.node('Concat', [earlier[present.length], added], { axis: 2 }))
    return present.at(-1)!
  }

  const words = graph.weight('wte.weight')
  let x = add(graph.node('Gather', [words, ids]), graph.node('Gather', [graph.weight('wpe.weight'), positions]))
  for (let index = 0; index < LAYERS; index++) {
    const layer = `h.${index}`
    const projected = graph.linear(graph.normalise(x, `${layer}.ln_1`), `${layer}.attn.c_attn`)
    const [queries, keys, values] = graph
      .multiNode('Split', [projected], 3, { axis: 2 })
      .map((y) => graph.splitHeads(y))
    x = add(x, graph.linear(graph.attend(queries!, remember(keys!), remember(values!), mask), `${layer}.attn.c_proj`))
    const expanded = gelu(graph.linear(graph.normalise(x, `${layer}.ln_2`), `${layer}.mlp.c_fc`))
    x = add(x, graph.linear(expanded, `${layer}.mlp.c_proj`))
  }
  const last = graph.normalise(graph.pick(x, -1, 1), 'ln_f')
  graph.output('logits', 'FP32', [1, VOCABULARY], graph.node('Gemm', [last, words], { transB: 1 }))
  graph.output('present', 'FP32', CACHE, graph.node('Concat', present, { axis: 0 }))
  return graph.serialize()
}
