// ms-marco-MiniLM-L6-v2 as an ONNX graph: a BERT that reads a query and a passage together, and gives one score.
import type { Value } from '../onnx/graph.ts'
import type { Weights } from './weights.ts'
import { Transformer } from './transformer.ts'

const LAYERS = 6

export function crossEncoder(weights: Weights): Uint8Array {
  const graph = new Transformer(weights, { width: 384, heads: 12, epsilon: 1e-12 })
  const { add, multiply, float } = graph
  const input = (name: string) => graph.input(name, 'INT64', [-1, -1])
  const [ids, attended, types] = [input('input_ids'), input('attention_mask'), input('token_type_ids')]

  const lookUp = (table: string, indices: Value) =>
    graph.node('Gather', [graph.weight(`bert.embeddings.${table}_embeddings.weight`), indices])
  const gelu = (x: Value) =>
    multiply(x, add(graph.node('Erf', [graph.node('Div', [x, float(Math.SQRT2)])]), float(1)), float(0.5))
  const residual = (x: Value, change: Value, name: string) =>
    graph.normalise(add(graph.linear(change, `${name}.dense`), x), `${name}.LayerNorm`)

  const padding = graph.node('Equal', [attended, graph.integer(0)])
  const mask = graph.hide(graph.node('Unsqueeze', [padding, graph.integers(1, 2)]))
  const positions = graph.range(graph.integer(0), graph.size(ids, 1))
  const embeddings = add(lookUp('word', ids), lookUp('token_type', types), lookUp('position', positions))

  let x = graph.normalise(embeddings, 'bert.embeddings.LayerNorm')
  for (let index = 0; index < LAYERS; index++) {
    const layer = `bert.encoder.layer.${index}`
    const project = (part: string) => graph.splitHeads(graph.linear(x, `${layer}.attention.self.${part}`))
    x = residual(x, graph.attend(project('query'), project('key'), project('value'), mask), `${layer}.attention.output`)
    x = residual(x, gelu(graph.linear(x, `${layer}.intermediate.dense`)), `${layer}.output`)
  }
  const pooled = graph.node('Tanh', [graph.linear(graph.pick(x, 0, 1), 'bert.pooler.dense')])
  graph.output('score', 'FP32', [-1, 1], graph.linear(pooled, 'classifier'))
  return graph.serialize()
}
