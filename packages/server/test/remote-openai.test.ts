// Remote models on an OpenAI-compatible server that does as each test says.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { inspect } from '@consort/runtime'
import t from 'tap'
import { repository, serve, until, values } from '../../runtime/test/support.ts'
import { answerOf, generate, HELLO, texts } from './remote-openai-support.ts'
import { hangUp, remote, reply, untilReady } from './remote-support.ts'

const KEY = (process.env.FAR_KEY = 'far-secret')
const delta = (fields, finish_reason = null) => ({ choices: [{ index: 0, delta: fields, finish_reason }] })
const say = (content) => delta({ content })
const STOP = delta({}, 'stop')
const USAGE = {
  choices: [],
  usage: { prompt_tokens: 7, completion_tokens: 2, prompt_tokens_details: { cached_tokens: 3 } },
}

function begin(response, ...events) {
  if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/event-stream' })
  for (const event of events)
    response.write(`data: ${typeof event === 'string' ? event : JSON.stringify(event)}\r\n\r\n`)
  return response
}
const stream =
  (...events) =>
  (response) =>
    begin(response, ...events).end()

/** A text's vector is its length and 1. They come last first, and as numbers. */
function embed(response, { input }) {
  const data = input.map((text, index) => ({ index, embedding: [text.length, 1] })).reverse()
  reply(response, 200, { data, usage: { prompt_tokens: input.join('').length } })
}

const far = { seen: [], script: [], models: ['only'] }
const server = createServer(async (request, response) => {
  const { url, headers } = request
  if (url === '/bare/v1/models') return reply(response, 404, '')
  const owned_by = url.startsWith('/llama/') ? 'llamacpp' : 'other'
  if (url.endsWith('/models')) return reply(response, 200, { data: far.models.map((id) => ({ id, owned_by })) })
  const body = await json(request)
  far.seen.push({ url, headers, body })
  const usual = url.endsWith('/embeddings') ? embed : stream(say('a'), say('b'), STOP, USAGE, '[DONE]')
  ;(far.script.shift() ?? usual)(response, body)
})
await once(server.listen(0, '127.0.0.1'), 'listening')
const url = `http://127.0.0.1:${server.address().port}`
const chat = (address, more = {}) => remote(address, { protocol: 'openai_chat', ...more })
const embedder = (more = {}, extra?) => remote(url, { protocol: 'openai_embeddings', ...more }, extra)
const { runtime, infer } = await serve(
  t,
  {
    chat: chat(url, { api_key_env: 'FAR_KEY', idempotent: true }),
    versioned: chat(`${url}/v1/`),
    gateway: chat(`${url}/v1beta/openai`),
    bare: chat(`${url}/bare`, { model: 'unlisted' }),
    llama: chat(`${url}/llama`),
    wrong: chat(url, { model: 'other' }),
    impatient: chat(url, { timeout_ms: 1000 }),
    embed: embedder({ prompts: '{\\"query\\": \\"q: \\"}' }),
    single: embedder({}, 'max_batch_size: 0 output { name: "embedding" dims: [3] }'),
    joined: embedder({}, 'dynamic_batching { preferred_batch_size: [3] max_queue_delay_microseconds: 60000000 }'),
  },
  { memoryBudget: 16 << 20 },
)
t.teardown(() => void (server.close(), server.closeAllConnections()))
t.beforeEach(() => void Object.assign(far, { seen: [], script: [] }))
const ask = (fields, name = 'chat', options?) => answerOf(generate(runtime, name, fields, options))
const STREAMED = { messages: HELLO, stream: true }
const ALWAYS = { model: 'only', stream: true, stream_options: { include_usage: true } }

t.test('every response has every output, and the last has the reason and the counts', async (t) => {
  const unfinished = {
    finish_reason: 'None',
    num_input_tokens: 0,
    num_output_tokens: 0,
    num_cached_tokens: 0,
    tool_calls: '',
  }
  const last = {
    finish_reason: 'stop',
    num_input_tokens: 7,
    num_output_tokens: 2,
    num_cached_tokens: 3,
    tool_calls: '',
  }
  t.same((await ask(STREAMED)).responses, [
    { text_output: 'a', ...unfinished },
    { text_output: 'b', ...unfinished },
    { text_output: '', ...last },
  ])
  t.same((await ask({ messages: HELLO })).responses, [{ text_output: 'ab', ...last }])
  t.match(far.seen[0], { url: '/v1/chat/completions', headers: { authorization: `Bearer ${KEY}` } })
  t.strictSame(far.seen[0].body, { ...ALWAYS, messages: HELLO })
})

t.test('content in parts and a refusal are text, and reasoning is not', async (t) => {
  const parts = [
    { type: 'thinking', thinking: [{ type: 'text', text: 'Hm' }] },
    { type: 'text', text: 'Well.' },
  ]
  const [reasoning, refusal] = [{ reasoning_content: 'Hm' }, { refusal: ' No.' }].map((more) =>
    delta({ content: null, ...more }),
  )
  far.script = [stream(reasoning, say(parts), refusal, STOP), stream(say(5), STOP)]
  t.has(await ask({ messages: HELLO }), { text: 'Well. No.', reason: 'stop' })
  t.match((await ask({ messages: HELLO })).failure, { code: 'INTERNAL', message: /its content is neither text/ })
})

t.test('a whole message in a stream is its text, and a usage with one count is none', async (t) => {
  const choices = [{ message: { role: 'assistant', content: 'All at once.' }, finish_reason: 'stop' }]
  far.script = [stream({ choices, usage: { prompt_tokens: 7 } })]
  t.has(await ask({ messages: HELLO }), { text: 'All at once.', usage: [0, 0] })
})

t.test('a completion has 16 tokens, and starts with its prompt unless it is streamed', async (t) => {
  const completion = stream({ choices: [{ text: ' there', finish_reason: 'length' }] })
  far.script = [completion, completion, completion]
  t.match(await ask({ text_input: 'Hi' }), { text: /^Hi there$/, reason: 'length', usage: [0, 0] })
  t.equal((await ask({ text_input: 'Hi', exclude_input_in_output: true })).text, ' there')
  t.equal(
    (await ask({ text_input: 'Hi', stream: true }, 'chat', { parameters: { top_k: 3, tone: 'dry' } })).text,
    ' there',
  )
  t.equal(far.seen[2].url, '/v1/completions')
  t.strictSame(far.seen[2].body, { ...ALWAYS, prompt: 'Hi', max_tokens: 16, top_k: 3 })
})

t.test('sampling parameters and tools go there, and tool calls come back', async (t) => {
  const [tools, schema] = [[{ type: 'function', function: { name: 'f' } }], { type: 'object' }]
  const same = { max_tokens: 5, temperature: 0, stop: ['x'], repetition_penalty: 1.5, tool_choice: 'required' }
  const calls = [
    { index: 0, id: 'c', type: 'function', function: { name: 'f', arguments: '' } },
    { index: 0, function: { arguments: '{}' } },
  ]
  const withNulls = { ...calls[1], id: null, type: null }
  far.script = [
    stream(delta({ content: null, tool_calls: [calls[0]] }), delta({ tool_calls: [withNulls] }, 'tool_calls')),
  ]
  const sampling_parameters = { ...same, structured_outputs: { json: schema } }
  const { responses, reason } = await ask({ messages: HELLO, tools, sampling_parameters })
  t.strictSame([JSON.parse(responses[0].tool_calls), reason], [calls, 'tool_calls'])
  const response_format = { type: 'json_schema', json_schema: { name: 'output', schema } }
  t.strictSame(far.seen[0].body, { ...ALWAYS, ...same, response_format, messages: HELLO, tools })
})

t.test("llama.cpp's server gets a chosen tool as its only one", async (t) => {
  const tools = ['f', 'g'].map((name) => ({ type: 'function', function: { name } }))
  for (const name of ['llama', 'chat'])
    await ask({ messages: HELLO, tools, sampling_parameters: { tool_choice: tools[1] } }, name)
  t.same(
    far.seen.map(({ body }) => [body.tools, body.tool_choice]),
    [
      [[tools[1]], 'required'],
      [tools, tools[1]],
    ],
  )
})

t.test('what cannot be honoured is refused before anything is sent', async (t) => {
  for (const [fields, message] of [
    [{ stream: true }, /exactly one of/],
    [{ messages: HELLO, text_input: 'Hi' }, /exactly one of/],
    [{ messages: '[' }, /'messages' is not.* JSON/],
    [{ messages: {} }, /must be a JSON array/],
    [{ text_input: 'Hi', tools: [{}] }, /'tools' needs 'messages'/],
    [{ text_input: 'Hi', stream: true, exclude_input_in_output: false }, /cannot be false in a stream/],
    [{ messages: HELLO, sampling_parameters: { n: 2 } }, /no sampling parameter 'n'/],
    [{ messages: HELLO, sampling_parameters: { temperature: '0' } }, /'temperature' must be from 0/],
    [{ messages: HELLO, sampling_parameters: { structured_outputs: { regex: 'a' } } }, /'structured_outputs' must be/],
  ]) {
    t.match((await ask(fields)).failure, { code: 'INVALID_ARG', message })
  }
  t.same(far.seen, [])
})

t.test(
  'errors keep their kind and lose the key, and none is tried again once an item has been delivered',
  async (t) => {
    const error = { message: `too long for ${KEY}`, code: 400 }
    for (const [script, text, code, message] of [
      [(response) => reply(response, 400, { error }), '', 'INVALID_ARG', /400: too long for \[key\]$/],
      [stream({ error }), '', 'INVALID_ARG', /too long for \[key\]$/],
      [stream(say('a'), { error: { message: 'full', code: 503 } }), 'a', 'INTERNAL', /reported an error: full$/],
      [stream(say('a')), 'a', 'INTERNAL', /ended before it was complete/],
      [stream(say('a'), USAGE, '[DONE]'), 'a', 'INTERNAL', /no finish reason/],
      [stream(say('a'), delta({}, 'abort')), 'a', 'INTERNAL', /finish reason is 'abort'/],
      [stream(say('a'), '{"choices'), 'a', 'INTERNAL', /cannot be used/],
      [(response) => begin(response, say('a')).socket.end(), 'a', 'INTERNAL', /broke off/],
      [(response) => reply(response, 200, '<html>'), '', 'INTERNAL', /and not text\/event-stream/],
      [(response) => begin(response).write(Buffer.alloc(12 << 20, 'data: ')), '', 'UNAVAILABLE', /given up/],
    ]) {
      Object.assign(far, { seen: [], script: [script] })
      const { failure, ...answer } = await ask(STREAMED)
      t.match(failure, { code, message })
      t.same([answer.text, far.seen.length], [text, 1])
    }
    far.script = [hangUp, stream(say('lost'))]
    t.equal((await ask({ messages: HELLO })).text, 'ab', 'until then it is')
  },
)

t.test('timeout_ms bounds silence, and not a long answer', async (t) => {
  const open = []
  far.script = new Array(3).fill((response, { max_tokens }) => (open[max_tokens] = begin(response, say('a'))))
  const start = (max_tokens, more) =>
    ask({ messages: HELLO, sampling_parameters: { max_tokens }, ...more }, 'impatient')
  const long = [start(1, { stream: true }), start(2)]
  await until(() => open[1] && open[2])
  const feeding = setInterval(() => [open[1], open[2]].forEach((response) => begin(response, say('a'))), 20)
  t.match((await start(3)).failure, { code: 'UNAVAILABLE', message: /no answer within 1000 ms/ })
  clearInterval(feeding)
  await until(() => open[3].destroyed, 'the call to be closed')
  for (const response of [open[1], open[2]]) stream(STOP)(response)
  t.match(await Promise.all(long), [{ reason: 'stop' }, { reason: 'stop' }])
})

t.test('the first config in the error for a vllm model works', async (t) => {
  const modelRepository = repository(t, { chat: { config: 'backend: "vllm"' } })
  const [{ message }] = (await inspect({ modelRepository })).models.get('chat').findings
  const config = /`(backend.+?)`/.exec(message)[1].replace('vllm:8000', url)
  const near = await serve(t, { chat: { config } })
  t.equal((await answerOf(generate(near.runtime, 'chat', STREAMED))).text, 'ab')
})

t.test('addresses, and the name of the model', async (t) => {
  for (const name of ['versioned', 'gateway', 'bare']) await ask(STREAMED, name)
  t.same(
    far.seen.map(({ url, body }) => `${body.model} ${url}`),
    ['only /v1/chat/completions', 'only /v1beta/openai/chat/completions', 'unlisted /bare/v1/chat/completions'],
  )
  const { failure } = await ask(STREAMED, 'wrong')
  t.match(failure, { code: 'UNAVAILABLE', message: /no model 'other'; set the parameter 'model' to one of 'only'/ })
  far.models = ['another']
  await untilReady(runtime, 'embed', false)
  far.models = ['only']
  for (const name of ['embed', 'single', 'joined']) await untilReady(runtime, name)
})

t.test("embeddings are in the texts' order, and the counts add up to each request's total", async (t) => {
  const result = await infer('embed', { ...texts('a', 'bcd'), prompt_name: texts('query', '').text })
  t.same(
    [result.outputs.embedding.shape, values(result, 'embedding')],
    [
      [2, 2],
      [4, 1, 3, 1],
    ],
  )
  t.same(values(result, 'num_input_tokens'), [7, 0])

  const three = (options) => Promise.all([texts('a', 'b'), texts('cde')].map((one) => infer('joined', one, options)))
  far.seen = []
  t.same(
    (await three()).map((one) => values(one, 'num_input_tokens')),
    [[2, 0], [3]],
  )
  t.same(
    (await three({ outputs: ['embedding'] })).map((one) => values(one, 'embedding')),
    [
      [1, 1, 1, 1],
      [3, 1],
    ],
  )
  t.same(far.seen.map(({ body }) => body.input.length).sort(), [1, 2, 3], 'requests are joined unless they want counts')
})

t.test('embeddings that do not fit are errors', async (t) => {
  const one = { index: 0, embedding: [1, 2] }
  for (const [data, message] of [
    [[one], /1 embeddings for 2 texts/],
    [[one, one], /no vector for text 1/],
    [[one, { index: 1, embedding: [1, null] }], /no vector for text 1/],
    [[one, { index: 1, embedding: [1] }], /differ in length/],
  ]) {
    far.script = [(response) => reply(response, 200, { data })]
    await t.rejects(infer('embed', texts('a', 'b')), { code: 'INTERNAL', message })
  }
  await t.rejects(infer('single', { text: { shape: [1], data: ['a'] } }), /shape \[2\], but its config says \[3\]/)
  await t.rejects(infer('embed', texts(Buffer.of(0xff))), { code: 'INVALID_ARG', message: /not UTF-8/ })
  await t.rejects(infer('embed', { ...texts('a'), prompt_name: texts('x').text }), /there is no prompt 'x'/)
})
