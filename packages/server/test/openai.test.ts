// The OpenAI routes, through OpenAI's own client for Node wherever it can make the call.
import OpenAI from 'openai'
import t from 'tap'
import { until } from '../../runtime/test/support.ts'
import { embedder, generator, rawVector, reranker, shouter, user } from './openai-support.ts'
import { serveHttp } from './support.ts'

const step = `step { model_name: "rows_3" input_map { key: "text" value: "text" } output_map { key: "embedding" value: "embedding" } }`
const { port, call, statistics, memory } = await serveHttp(
  t,
  {
    narrow: {
      config: `max_batch_size: 1 openai { routes: "embeddings" } ensemble { max_inflight_requests: 1 ${step} }`,
    },
    cached: embedder(1, { extra: 'response_cache { enable: true }' }),
    streaming: embedder(2, { decoupled: true }),
    rows_0: embedder(0, { openai: 'aliases: ["twice", "rows_1"]', width: -1 }),
    rows_1: embedder(1, {
      openai: 'aliases: "twice"',
      extra: 'dynamic_batching { default_queue_policy { max_queue_size: 2 } }',
    }),
    rows_3: embedder(3, { openai: 'aliases: "org/embedder"' }),
    pipeline: { config: `openai { routes: "embeddings" } ensemble { ${step} }` },
    hidden: { config: `ensemble { ${step} }` },
    logits: reranker(),
    probabilities: reranker('probabilities: true'),
    generator,
    shouter,
  },
  { runtime: { responseCacheSize: 1 << 20 } },
)
const client = new OpenAI({ baseURL: `http://127.0.0.1:${port}/v1`, apiKey: 'none', maxRetries: 0 })
const post = (path, body) => call(path, JSON.stringify(body))
const chat = (content, more = {}) =>
  client.chat.completions.create({ model: 'generator', messages: user(content), ...more })
const shown = async (more) => JSON.parse((await chat('show', more)).choices[0].message.content)
const unit = (vector) => vector.map((value) => value / Math.hypot(...vector))
const isClose = (a, b) => a.length === b.length && a.every((value, at) => Math.abs(value - b[at]) < 1e-6)
const TOOLS = [{ type: 'function', function: { name: 'weather', parameters: { type: 'object' } } }]

async function all(stream) {
  const chunks = []
  for await (const chunk of await stream) chunks.push(chunk)
  return chunks
}

t.test('models are listed and found by name or by alias', async (t) => {
  const ids = (await client.models.list()).data.map(({ id }) => id).join(' ')
  t.equal(
    ids,
    'cached generator logits narrow org/embedder org/generator pipeline probabilities rows_0 rows_1 rows_3 shouter streaming',
  )
  t.match(await client.models.retrieve('org/embedder'), { id: 'org/embedder', object: 'model', created: Number })
  t.match((await call('/v1/models/org/generator')).json(), { routes: ['chat', 'completions'] }, 'a slash as it is')
  await t.rejects(client.models.retrieve('hidden'), { status: 404, code: 'model_not_found' })

  const embed = (model) => client.embeddings.create({ model, input: 'a' })
  t.equal((await embed('org/embedder')).model, 'org/embedder')
  await embed('rows_1')
  t.equal(statistics('rows_0').inference_count, 0, "a folder's name wins over an alias")
  await t.rejects(embed('twice'), { status: 400, param: 'model', message: /'rows_\d', 'rows_\d'/ })
  await t.rejects(embed('absent'), { status: 404, param: 'model', code: 'model_not_found' })
  await t.rejects(embed('generator'), { status: 400, param: 'model', message: /routes: "embeddings"/ })
})

t.test('embeddings keep their order, whatever the batch size and the format', async (t) => {
  const texts = (count) =>
    Array.from({ length: count }, (_, at) => String.fromCharCode(40 + (at % 300)).repeat(1 + (at % 199)))
  for (const [model, count, format] of [
    ['rows_0', 150, 'float'],
    ['rows_1', 20],
    ['rows_3', 2048],
    ['pipeline', 2048, 'float'],
    ['narrow', 100],
    ['streaming', 201],
    // The second time, each piece is answered before the next is sent.
    ['cached', 200],
    ['cached', 200],
  ]) {
    const input = texts(count)
    const { data, usage } = await client.embeddings.create({ model, input, encoding_format: format })
    t.equal(data.length, count)
    t.ok(
      data.every(({ index, embedding }, at) => index === at && isClose(embedding, unit(rawVector(input[at])))),
      model,
    )
    const tokens = input.join('').length
    t.strictSame(usage, /pipeline|narrow/.test(model) ? undefined : { prompt_tokens: tokens, total_tokens: tokens })
  }
  t.equal(statistics('pipeline').inference_stats.success.count, 1, 'a model that takes all the rows gets them at once')
})

t.test('embeddings take dimensions and a prompt', async (t) => {
  const embed = async (input, more) =>
    (await client.embeddings.create({ model: 'rows_3', input, ...more })).data[0].embedding
  t.ok(isClose(await embed('ab', { dimensions: 2 }), unit([2, 97])), 'a vector of length 1 keeps that length')
  t.strictSame(await embed('raw', { dimensions: 2 }), [3, 114])
  t.strictSame(await embed('x', { prompt_name: 'raw', dimensions: 4 }), rawVector('rawx'))
  await t.rejects(embed(['a', 'b', 'c', 'fail', 'd']), { status: 500, type: 'server_error', message: /told to fail/ })
  await t.rejects(embed(['a', 'nan']), { status: 500, message: /input 1 is not finite/ })
})

t.test("rerank answers in Cohere's and Jina's forms", async (t) => {
  const body = { model: 'logits', query: 'ab', documents: ['0', '20 é', { text: '-1' }, '30', '0 too'] }
  const { results, ...envelope } = (await post('/v1/rerank', body)).json()
  t.strictSame(results, [
    { index: 3, relevance_score: 1, document: { text: '30' } },
    { index: 1, relevance_score: 1, document: { text: '20 é' } },
    { index: 0, relevance_score: 0.5, document: { text: '0' } },
    { index: 4, relevance_score: 0.5, document: { text: '0 too' } },
    { index: 2, relevance_score: 1 / (1 + Math.exp(2)), document: { text: '-1' } },
  ])
  t.strictSame(Object.keys(envelope), ['id', 'model'], 'usage that is not known is left out')
  const best = [{ index: 3, relevance_score: 1 }]
  t.strictSame((await post('/v2/rerank', { ...body, top_n: 1 })).json().results, best)
  t.strictSame((await post('/v1/rerank', { ...body, top_n: 1, return_documents: false })).json().results, best)

  const long = `1 ${'é'.repeat(100_000)}`
  t.equal((await post('/v1/rerank', { ...body, documents: ['0', long] })).json().results[0].document.text, long)
  const ranked = (documents) => post('/v2/rerank', { model: 'probabilities', query: 'a', documents })
  t.strictSame((await ranked(['0.25'])).json().results, [{ index: 0, relevance_score: 0.25 }])
  t.match((await ranked(['2'])).json().error, { type: 'server_error', message: /not from 0 to 1/ })
})

t.test('a chat has its text, its finish reason and its usage, whole or streamed', async (t) => {
  const usage = { prompt_tokens: 13, completion_tokens: 2, total_tokens: 15 }
  t.match(await chat('one two three', { max_completion_tokens: 2 }), {
    id: /^chatcmpl-/,
    object: 'chat.completion',
    choices: [{ index: 0, message: { role: 'assistant', content: /^one two$/ }, finish_reason: 'length' }],
    usage,
  })
  const chunks = await all(
    chat('one two three', { max_tokens: 2, stream: true, stream_options: { include_usage: true } }),
  )
  t.strictSame(
    chunks.map(({ choices: [choice], usage }) => [choice?.delta, choice?.finish_reason, usage]),
    [
      [{ role: 'assistant', content: 'one' }, null, null],
      [{ content: ' two' }, null, null],
      [{}, 'length', null],
      [undefined, undefined, usage],
    ],
  )
  const { body, headers } = await post('/v1/chat/completions', {
    model: 'generator',
    messages: user('a'),
    stream: true,
  })
  t.match(headers['content-type'], /^text\/event-stream/)
  t.match(String(body), /"finish_reason":"stop"}]}\n\ndata: \[DONE\]\n\n$/)

  const euro = await all(chat('euro', { stream: true }))
  t.equal(euro.map(({ choices }) => choices[0].delta.content ?? '').join(''), '€', 'a character that comes in bytes')
  const long = `${'x'.repeat(200_000)} y`
  t.equal((await chat(long)).choices[0].message.content, long)
  const streamed = client.chat.completions.stream({ model: 'generator', messages: user(long) })
  t.equal(await streamed.finalContent(), long, 'a large chunk keeps its place')
})

t.test('the model gets what the client has set, and no more', async (t) => {
  const flags = { exclude_input_in_output: true, return_finish_reason: true, return_num_input_tokens: true }
  const harmless = { temperature: null, n: 1, logprobs: false, user: 'u', metadata: {}, tools: [], tool_choice: 'auto' }
  t.strictSame(await shown(harmless), {
    ...{ messages: user('show'), sampling_parameters: {}, parameters: {} },
    ...{ ...flags, stream: false, return_num_output_tokens: true },
  })
  const same = { temperature: 0, top_p: 1, top_k: 5, min_p: 0.1, seed: 7, logit_bias: { 3: -1 }, ignore_eos: true }
  const penalties = { frequency_penalty: 1, presence_penalty: -1, repetition_penalty: 1.1 }
  const tools = { tool_choice: 'required', parallel_tool_calls: false }
  const format = { type: 'json_schema', json_schema: { name: 'n', schema: { type: 'object' }, strict: true } }
  const given = await shown({
    ...same,
    ...penalties,
    ...tools,
    tools: TOOLS,
    stop: 'x',
    max_tokens: 9,
    response_format: format,
  })
  t.strictSame(given.tools, TOOLS)
  t.strictSame(given.sampling_parameters, {
    ...{ ...same, ...penalties, ...tools },
    ...{ stop: ['x'], max_tokens: 9, structured_outputs: { json: { type: 'object' } } },
  })
  const { choices } = await client.completions.create({ model: 'generator', prompt: ['show', 'show'], n: 2, seed: 5 })
  t.strictSame(
    choices.map(({ text }) => JSON.parse(text).sampling_parameters.seed),
    [5, 6, 5, 6],
  )
})

t.test('tool calls are joined, or streamed as deltas', async (t) => {
  const request = { model: 'generator', messages: user('Oslo'), tools: TOOLS }
  const calls = [{ id: 'call_1', type: 'function', function: { name: 'weather', arguments: '{"city":"Oslo"}' } }]
  const expected = { finish_reason: 'tool_calls', message: { content: null, tool_calls: calls } }
  const [whole] = (await client.chat.completions.create(request)).choices
  const [streamed] = (await client.chat.completions.stream(request).finalChatCompletion()).choices
  t.hasStrict(whole, expected)
  t.hasStrict(streamed, expected)
  const messages = [...request.messages, streamed.message, { role: 'tool', tool_call_id: 'call_1', content: 'rain' }]
  t.equal((await client.chat.completions.create({ ...request, messages })).choices[0].message.content, 'rain')
  await t.rejects(chat('bad calls'), { status: 500, message: /'tool_calls' is not a JSON array/ })
})

t.test('completions have a choice for each prompt and each of n', async (t) => {
  const request = { model: 'org/generator', prompt: ['a b', 'cde'], n: 2 }
  const usage = { prompt_tokens: 6, completion_tokens: 6, total_tokens: 12 }
  const texts = ['a b', 'a b', 'cde', 'cde']
  const choices = texts.map((text, index) => ({ index, text, finish_reason: 'stop' }))
  t.hasStrict(await client.completions.create(request), { object: 'text_completion', choices, usage })
  const chunks = await all(
    client.completions.create({ ...request, stream: true, stream_options: { include_usage: true } }),
  )
  const parts = chunks.flatMap(({ choices }) => choices)
  t.strictSame(
    texts.map((_, at) => parts.flatMap(({ index, text }) => (index === at ? text : [])).join('')),
    texts,
  )
  t.strictSame(chunks.at(-1).usage, usage)
})

t.test('a model with one input and one output chats, and makes up no usage', async (t) => {
  const whole = await chat([{ type: 'text', text: 'hi' }], { model: 'shouter', top_p: 1, stop: [] })
  t.strictSame([whole.choices[0].message.content, whole.usage], ['HI', undefined])
  const chunks = await all(chat('hi', { model: 'shouter', stream: true, stream_options: { include_usage: true } }))
  t.strictSame(
    chunks.map(({ choices: [{ delta, finish_reason }] }) => [delta.content, finish_reason]),
    [['HI', 'stop']],
  )
})

t.test('a stream that is refused has a status, and one that fails later ends with an error', async (t) => {
  for (const stream of [true, false]) {
    await t.rejects(chat('refuse', { stream, top_k: 1 }), { status: 400, param: 'top_k', message: /are refused/ })
  }
  const stream = await chat('one fail', { stream: true })
  await t.rejects(all(stream), { status: undefined, type: 'server_error', message: /told to fail/ })
})

t.test('a client that leaves cancels every choice', async (t) => {
  const stream = await chat('endless', { stream: true, n: 3 })
  t.equal(memory().requests, 3)
  stream.controller.abort()
  await until(() => memory().requests === 0)
})

t.test('an option that cannot be honoured is refused by name', async (t) => {
  const embed = (more) => ['/v1/embeddings', { model: 'rows_3', input: 'a', ...more }]
  const rerank = (more) => ['/v2/rerank', { model: 'logits', query: 'a', documents: ['1'], ...more }]
  const chat = (more) => ['/v1/chat/completions', { model: 'generator', messages: user('a'), ...more }]
  const plain = (more) => chat({ model: 'shouter', ...more })
  const complete = (more) => ['/v1/completions', { model: 'generator', prompt: 'a', ...more }]
  const cases = [
    [embed({ input: [[1, 2]] }), 'input', /check_embedding_ctx_length=False/],
    [embed({ input: ['a', ''] }), 'input', /'input\[1\]' is ""/],
    [embed({ input: Array(2049).fill('a') }), 'input', /1 to 2048 strings/],
    [embed({ input: null }), 'input', /is missing/],
    [embed({ input: 'a'.repeat(200_000), truncate: true }), 'truncate', /'truncate' is not supported/],
    [embed({ dimensions: 5 }), 'dimensions', /have 4/],
    [embed({ model: 'rows_0', dimensions: 5 }), 'dimensions', /have 4/],
    [embed({ model: 'pipeline', prompt_name: 'query' }), 'prompt_name', /has no prompts/],
    [rerank({ model: undefined }), 'model', /2 models serve/],
    [rerank({ documents: [{ image: 'a' }] }), 'documents', /documents\[0\]/],
    [rerank({ max_tokens_per_doc: 5 }), 'max_tokens_per_doc', /only value/],
    [chat({ constructor: 1 }), 'constructor', /not supported/],
    [chat({ logprobs: true }), 'logprobs', /must be false/],
    [chat({ temperature: 3 }), 'temperature', /^'temperature' must be a number from 0 to 2, but it is 3$/],
    [chat({ logit_bias: { word: 1 } }), 'logit_bias', /token ids/],
    [chat({ messages: [{ role: 'robot' }] }), 'messages', /'messages\[0\].role' is "robot"/],
    [chat({ response_format: { type: 'json_schema' } }), 'response_format', /json_schema' is missing/],
    [chat({ tool_choice: 'required' }), 'tool_choice', /no 'tools'/],
    [chat({ tools: TOOLS, tool_choice: { type: 'function', function: { name: 'x' } } }), 'tool_choice', /not among/],
    [plain({ messages: [...user('a'), ...user('b')] }), 'messages', /only one user message/],
    [plain({ messages: user([{ type: 'image_url' }]) }), 'messages', /plain text/],
    [plain({ tools: TOOLS }), 'tools', /no input 'tools'/],
    [plain({ max_completion_tokens: 1 }), 'max_completion_tokens', /no input 'sampling_parameters'/],
    [plain({ response_format: { type: 'json_object' } }), 'response_format', /cannot honour/],
    [complete({ prompt: [1] }), 'prompt', /token ids/],
    [complete({ echo: true }), 'echo', /must be false/],
    [complete({ prompt: ['a', 'b'], n: 100 }), 'n', /200 choices/],
  ]
  for (const [request, param, message] of cases) {
    const { status, json } = await post(...request)
    t.match(
      { status, ...json().error },
      { status: 400, type: 'invalid_request_error', param, message },
      String(message),
    )
  }
})
