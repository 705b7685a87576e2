// Ensembles of a tokenizer, an ONNX model with no config and a pool, given more texts than any of them takes at once.
import { readFileSync } from 'node:fs'
import t from 'tap'
import { Graph } from '../../../scripts/onnx/graph.ts'
import { builtIn, column, near, numbers } from './built-in-support.ts'
import { addGraph, serve } from './support.ts'

function encoderGraph() {
  const graph = new Graph()
  const ids = graph.node('Cast', [graph.input('input_ids', 'INT64', [-1, -1])], { to: 1 })
  const tokens = graph.node('Unsqueeze', [ids, graph.constant('INT64', [1], [2])])
  const vectors = graph.node('Cos', [graph.node('Mul', [tokens, graph.constant('FP32', [3], [1, 2, 3])])])
  graph.output('token_vectors', 'FP32', [-1, -1, 3], vectors)
  return graph.serialize()
}

const mapOf = (side, names) => names.map((name) => `${side}_map { key: "${name}" value: "${name}" }`).join(' ')
const step = (model, inputs, outputs, more = '') =>
  `step { model_name: "${model}" ${mapOf('input', inputs)} ${mapOf('output', outputs)} ${more} }`
const ensemble = (head, ...steps) => ({ config: `${head} ensemble { ${steps.join(' ')} }` })

const TOKENS = ['input_ids', 'attention_mask']
const VECTORS = ['token_vectors', 'attention_mask']
const TOKENIZE = step('tokenizer', ['text'], TOKENS)
const ENCODE = step('encoder', ['input_ids'], ['token_vectors'])
const POOL = step('pool', VECTORS, ['embedding'])
const EMBEDDERS = {
  flat: ensemble('max_batch_size: 256', TOKENIZE, ENCODE, POOL),
  inferred: ensemble('', TOKENIZE, ENCODE, POOL),
  small_tokenizer: ensemble('', step('pairs', ['text'], TOKENS), ENCODE, POOL),
  nested: ensemble('', step('inferred', ['text'], ['embedding'])),
  nested_tokens: ensemble('', step('tokens_twice_nested', ['text'], TOKENS), ENCODE, POOL),
  nested_vectors: ensemble('', step('vectors', ['text'], VECTORS), POOL),
  nested_tail: ensemble('', TOKENIZE, step('tail', TOKENS, ['embedding'])),
}
const file = { 'tokenizer.json': readFileSync(new URL('../../../models/tokenizer/1/tokenizer.json', import.meta.url)) }

const { infer, statistics } = await serve(t, {
  ...EMBEDDERS,
  tokenizer: builtIn('tokenizer', {}, 'input { name: "text" }', file),
  pairs: builtIn('tokenizer', {}, 'input { name: "text" } max_batch_size: 2 dynamic_batching {}', file),
  encoder: { files: { '1/model.onnx': encoderGraph() } },
  pool: builtIn('pool'),
  tokens: ensemble('max_batch_size: 8', TOKENIZE),
  tokens_twice_nested: ensemble('max_batch_size: 3', step('tokens', ['text'], TOKENS)),
  vectors: ensemble('max_batch_size: 8', TOKENIZE, ENCODE),
  tail: ensemble('', ENCODE, POOL),
  each: ensemble(
    'max_batch_size: 2',
    step('vectors', ['text'], VECTORS, 'for_each: "text"'),
    step('pool', VECTORS, ['embedding'], `for_each: ${JSON.stringify(VECTORS)}`),
  ),
  add: { files: { '1/model.onnx': addGraph() } },
  adds: ensemble('', step('add', ['X'], ['Y'])),
  above_adds: ensemble('', step('adds', ['X'], ['Y'])),
  written: ensemble('max_batch_size: 4', step('add', ['X'], ['Y'])),
})

const WORDS = 'a cat sits on the mat near small green river'.split(' ')
const TEXTS = Array.from({ length: 100 }, (_, row) =>
  Array.from({ length: 1 + ((row * 7) % 11) + (row >> 4) }, (_, at) => WORDS[(row + at * at) % WORDS.length]).join(' '),
)
const embed = async (model, text) => numbers((await infer(model, { text })).outputs.embedding)

t.test('each text gets the vector that it gets alone', async (t) => {
  const alone = await Promise.all(TEXTS.map((text) => embed('flat', column([text]))))
  for (const model of Object.keys(EMBEDDERS)) {
    for (const rows of [5, 33, 100]) {
      near(t, await embed(model, column(TEXTS.slice(0, rows))), alone.slice(0, rows).flat(), 1e-6, `${model}, ${rows}`)
    }
  }
  near(t, await embed('each', { shape: [2, 50, 1], data: TEXTS }), alone.flat(), 1e-6, 'for_each')
})

t.test('only a batch size that is written limits the rows', async (t) => {
  const rows = [...Array(1000).keys()]
  t.strictSame(
    numbers((await infer('above_adds', { X: column(rows) })).outputs.Y),
    rows.map((x) => x + 1),
  )
  t.equal(statistics('adds').execution_count, 250, 'a nested ensemble gets pieces that fit its steps')
  t.strictSame(numbers((await infer('adds', { X: column([1, 2, 3, 4, 5]) })).outputs.Y), [2, 3, 4, 5, 6])
  await t.rejects(async () => infer('written', { X: column([1, 2, 3, 4, 5]) }), { message: /batch-size must be <= 4/ })
})
