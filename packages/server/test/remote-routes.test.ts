// Remote models whose far side is Consort's own OpenAI routes, and which serve those routes in turn.
import t from 'tap'
import { ensemble, javascript, tensor, values } from '../../runtime/test/support.ts'
import { HELLO, texts } from './remote-openai-support.ts'
import { remote } from './remote-support.ts'
import { serveHttp } from './support.ts'

const routes = (...names) => `openai { routes: ${JSON.stringify(names)} }`
const bytes = (name) => tensor(name, 'BYTES', [1], { optional: true })
/** Says its sampling parameters back, and calls the first tool if it has any. */
const TALKER = `export async function* execute({ inputs }) {
  const one = (value) => ({ shape: [1], data: [value] })
  const counts = { num_input_tokens: one(5), num_output_tokens: one(1) }
  yield { text_output: one('é '), finish_reason: one('None'), ...counts }
  const call = { index: 0, id: 'c', type: 'function', function: { name: 'f', arguments: '{}' } }
  const finish_reason = one(inputs.tools ? 'tool_calls' : 'stop')
  yield { text_output: inputs.sampling_parameters, finish_reason, tool_calls: one(inputs.tools ? JSON.stringify([call]) : ''), ...counts }
}`
const EMBEDDER = `export function execute({ inputs: { text } }) {
  const rows = text.data.length
  return {
    embedding: { shape: [rows, 2], data: text.data.flatMap(({ length }) => [length, 0.1]) },
    num_input_tokens: { shape: [rows, 1], data: text.data.map(({ length }) => length) },
  }
}`
const EMBEDDING = {
  inputs: [tensor('text', 'BYTES')],
  outputs: [tensor('embedding', 'FP32', [2]), tensor('num_input_tokens', 'UINT32')],
}

const far = await serveHttp(t, {
  talker: javascript(TALKER, {
    decoupled: true,
    maxBatchSize: 0,
    inputs: ['messages', 'text_input', 'tools', 'sampling_parameters'].map(bytes),
    outputs: [
      ...['text_output', 'finish_reason', 'tool_calls'].map((name) => tensor(name, 'BYTES')),
      ...['num_input_tokens', 'num_output_tokens'].map((name) => tensor(name, 'UINT32')),
    ],
    extra: routes('chat', 'completions'),
  }),
  embedder: javascript(EMBEDDER, { ...EMBEDDING, extra: routes('embeddings') }),
})
const url = `127.0.0.1:${far.port}`
const near = await serveHttp(t, {
  talker: remote(url, { protocol: 'openai_chat' }, routes('chat', 'completions')),
  embedder: remote(url, { protocol: 'openai_embeddings' }, routes('embeddings')),
  pipeline: ensemble(
    [
      {
        model: 'embedder',
        inputs: { text: 'text' },
        outputs: { embedding: 'embedding', num_input_tokens: 'num_input_tokens' },
      },
    ],
    { ...EMBEDDING, maxBatchSize: 64 },
  ),
})

t.test('each route answers through a remote model as it does on the far side', async (t) => {
  const sampling = { max_tokens: 9, temperature: 0.5, seed: 3, stop: ['x'], top_k: 4, repetition_penalty: 1.1 }
  const schema = { type: 'json_schema', json_schema: { name: 'answer', schema: { type: 'object' } } }
  const tools = [{ type: 'function', function: { name: 'f' } }]
  for (const [path, body] of [
    ['chat/completions', { model: 'talker', messages: HELLO, ...sampling, response_format: schema }],
    ['chat/completions', { model: 'talker', messages: HELLO, tools, tool_choice: 'required' }],
    ['completions', { model: 'talker', prompt: 'Hi', ...sampling, response_format: schema }],
    ['embeddings', { model: 'embedder', input: Array.from({ length: 70 }, (_, at) => 'a'.repeat(at + 1)) }],
  ]) {
    const [there, here] = await Promise.all(
      [far, near].map(async ({ call }) => {
        const { status, json } = await call(`/v1/${path}`, JSON.stringify(body), { 'content-type': 'application/json' })
        return { status, ...json(), id: undefined, created: undefined }
      }),
    )
    t.equal(there.status, 200)
    t.same(here, there, path)
  }
})

t.test('a remote embedder is a step, whose rows may be split', async (t) => {
  const result = await near.client.infer('pipeline', {
    text: { datatype: 'BYTES', ...texts(...new Array(40).fill('abc')).text },
  })
  t.same(result.outputs.embedding.shape, [40, 2])
  t.equal(
    values(result, 'num_input_tokens').reduce((a, b) => a + b),
    120,
  )
})
