// Streams as Triton writes them, and as a network breaks them.
import { once } from 'node:events'
import t from 'tap'
import { mock } from './support.ts'

const EVENTS = { 'content-type': 'text/event-stream; charset=utf-8' }
const event = (n) => `data: {"model_name":"m","model_version":"1","n":${n}}\n\n`
const ERROR = 'data: {"error":"why"}\n\n'

/** Each item's `n`, and then how it failed if it did. */
async function drain(stream) {
  const seen = []
  try {
    for await (const { n } of stream) seen.push(n)
  } catch ({ name, code, message }) {
    seen.push(`${name} ${code} ${message}`)
  }
  return seen.join()
}

t.test('each way in which a stream ends', async (t) => {
  const cases = [
    [200, EVENTS, '', /^$/],
    [200, EVENTS, event(1) + event('9007199254740993') + event(NaN), /^1,9007199254740993,NaN$/],
    [200, EVENTS, event(1) + ERROR + event(2), /^1,ConsortError UNKNOWN why$/],
    [503, EVENTS, ERROR, /^ConsortError UNAVAILABLE why$/],
    [500, EVENTS, '', /^ConsortError INTERNAL HTTP 500$/],
    [404, { 'content-type': 'application/json' }, '{"error":"why"}', /^ConsortError NOT_FOUND why$/],
    [200, { 'content-type': 'text/html' }, '<html>', /^ConsortError INTERNAL .*malformed.*text\/html/],
    [200, EVENTS, `${event(1)}data: {\n\n`, /^1,ConsortError INTERNAL .*malformed/],
    [200, EVENTS, event(1) + event(2).slice(0, -1), /^1,ConsortError UNAVAILABLE .*broke off/],
  ]
  let answer
  const { client } = await mock(t, (_, response) => response.writeHead(answer[0], answer[1]).end(answer[2]))
  for (answer of cases) t.match(await drain(client.generateStream('m', {})), answer[3])
})

t.test('a connection that is cut between events is not the end', async (t) => {
  for (const connection of ['keep-alive', 'close']) {
    const { client } = await mock(t, (request, response) => {
      response.writeHead(200, { ...EVENTS, connection }).write(event(1) + event(2), () => request.socket.end())
    })
    t.match(await drain(client.generateStream('m', {})), /^1,2,ConsortError UNAVAILABLE .*broke off/)
  }
})

t.test('a break or a signal closes the connection', async (t) => {
  let closed
  const { client } = await mock(t, (_, response) => {
    closed = once(response, 'close')
    response.writeHead(200, EVENTS).write(event(1) + event(2))
  })
  for await (const { n } of client.generateStream('m', {})) if (n === 1) break
  await closed

  // With an item still unread, and while it waits for one.
  for (const taken of [1, 2]) {
    const abort = new AbortController()
    const stream = client.generateStream('m', {}, { signal: abort.signal })
    for (let n = 1; n <= taken; n++) t.has(await stream.next(), { value: { n } })
    abort.abort('why')
    await closed
    await t.rejects(stream.next(), { code: 'CANCELLED', cause: 'why' })
  }
  t.match(await drain(client.generateStream('m', {}, { signal: AbortSignal.abort() })), /^ConsortError CANCELLED/)
})

t.test('generate posts its fields to the version', async (t) => {
  const { client } = await mock(t, async (request, response) => {
    const body = String(Buffer.concat(await request.toArray()))
    response.end(JSON.stringify({ model_name: 'm', url: request.url, body }))
  })
  t.strictSame(await client.generate('m', { x: 1n }, { version: 3 }), {
    model_name: 'm',
    url: '/v2/models/m/versions/3/generate',
    body: '{"x":1}',
  })
})
