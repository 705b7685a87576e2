// The OpenAI routes under the server's keys and limits.
import t from 'tap'
import { Secrets } from '@consort/server'
import { backchannel, until } from '../../runtime/test/support.ts'
import { embedder, generator, reranker, user } from './openai-support.ts'
import { serveHttp } from './support.ts'

const KEY = { authorization: 'Bearer key' }
const TEXTS = 100

/** An embedder that takes one text at a time, and none until the test opens it. */
function heldEmbedder(t) {
  const { source, send } = backchannel(t, () => {})
  const before = `${source}
    const opened = new Promise((resolve) => hear.once('line', resolve))
    globalThis.onTexts = () => opened`
  return { model: embedder(1, { before }), open: () => send('open') }
}

async function serve(t, models, options = {}) {
  const server = await serveHttp(t, models, options)
  const post = (path, body, signal?) =>
    fetch(`http://127.0.0.1:${server.port}${path}`, {
      method: 'POST',
      body: JSON.stringify(body),
      headers: KEY,
      signal,
    })
  const embed = (count, signal?) => post('/v1/embeddings', { model: 'held', input: Array(count).fill('a') }, signal)
  return { ...server, post, embed }
}

const held = heldEmbedder(t)
const { call, post, embed, connect, memory, statistics, log } = await serve(
  t,
  { held: held.model, generator, reranker: reranker() },
  {
    gate: { keys: { inference: { current: new Secrets(['key']) } } },
    maxInputBytes: 100_000,
    stallTimeoutMs: 1000,
    forwardsHeader: (name) => name === 'x-tenant',
    runtime: { overloadMs: 250, memoryBudget: 32 << 20 },
  },
)

t.test("every refusal is OpenAI's error object", async (t) => {
  const rerank = (count) => JSON.stringify({ query: 'q'.repeat(10_000), documents: Array(count).fill('1') })
  const cases = [
    [401, /needs an API key/, '/v1/models', undefined, {}],
    [403, /./, '/v1/models', undefined, { ...KEY, origin: 'https://app.example.com' }],
    [404, /no route/, '/v1/responses', '{}', KEY],
    [405, /takes POST/, '/v2/rerank', undefined, KEY],
    [417, /100-continue/, '/v1/models', undefined, { ...KEY, expect: 'more' }],
    [400, /JSON/, '/v1/completions', '{', KEY],
    [400, /plain JSON/, '/v1/completions', '{}', { ...KEY, 'content-encoding': 'gzip' }],
    [413, /the request body exceeds/, '/v1/embeddings', ' '.repeat(100_001), KEY],
    [413, /all the rows/, '/v1/rerank', rerank(11), KEY],
    [413, /all the rows/, '/v1/rerank', rerank(2048), KEY],
  ]
  for (const [status, message, ...request] of cases) {
    const answer = await call(...request)
    const error = {
      message,
      type: 'invalid_request_error',
      param: null,
      code: status === 401 ? 'invalid_api_key' : null,
    }
    t.match([answer.status, answer.json()], [status, { error }], `${status} ${message}`)
  }
  t.equal((await call('/v1/rerank', rerank(9), KEY)).status, 200, 'the only reranker needs no name')
})

t.test('headers are forwarded as parameters', async (t) => {
  const body = JSON.stringify({ model: 'generator', prompt: 'show' })
  const { choices } = (await call('/v1/completions', body, { ...KEY, 'x-tenant': 'a' })).json()
  t.strictSame(JSON.parse(choices[0].text).parameters, { 'x-tenant': 'a' })
})

t.test('an answer that never ends runs into the budget, or into the stall limit if it is not read', async (t) => {
  const request = { model: 'generator', messages: user('endless') }
  const answer = await post('/v1/chat/completions', request)
  t.match([answer.status, await answer.json()], [503, { error: { message: /memory budget/ } }])

  const body = JSON.stringify({ ...request, stream: true })
  const head = `Host: localhost\r\nAuthorization: Bearer key\r\nContent-Length: ${body.length}`
  connect().write(`POST /v1/chat/completions HTTP/1.1\r\n${head}\r\n\r\n${body}`)
  await until(() => log.some(({ message }) => /stalled/.test(message)))
  await until(() => memory().used_bytes === 0)
})

t.test('an overloaded model sheds, and clients that leave take their rows with them', async (t) => {
  const leaving = new AbortController()
  let refusal
  const first = embed(2048, leaving.signal).catch(() => {})
  await until(() => memory().requests > 0)
  t.equal(memory().requests, 64, 'a bounded number of pieces is sent')
  await until(async () => {
    embed(4, leaving.signal).then(
      async (answer) => (refusal ??= [answer.status, answer.headers.get('retry-after'), await answer.json()]),
      () => {},
    )
    await call('/v2/health/live')
    return refusal
  })
  t.match(refusal, [503, '1', { error: { type: 'server_error', message: /overloaded/ } }])
  leaving.abort()
  await first
  await until(() => memory().requests <= 2)
  held.open()
  await until(() => memory().requests === 0)
  t.ok(statistics('held').inference_count <= 2)
})

t.test('a shutdown waits for the pieces that have yet to be sent', async (t) => {
  const { model, open } = heldEmbedder(t)
  const { runtime, embed, memory } = await serve(t, { held: model })
  const answer = embed(TEXTS)
  await until(() => memory().requests > 0)
  const closed = runtime.close()
  t.equal((await embed(1)).status, 503)
  open()
  t.equal((await (await answer).json()).data.length, TEXTS)
  t.ok(await closed)
})

t.test('a model that is unloaded finishes them too', async (t) => {
  const { model, open } = heldEmbedder(t)
  const options = { runtime: { modelControlMode: 'explicit', loadModels: ['held'] } }
  const { runtime, embed, memory } = await serve(t, { held: model }, options)
  const answer = embed(TEXTS)
  await until(() => memory().requests > 0)
  await runtime.control.unload('held')
  t.equal((await embed(1)).status, 404)
  open()
  t.equal((await (await answer).json()).data.length, TEXTS)
})
