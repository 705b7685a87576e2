// What the client does with servers that misbehave. It meets the real one in the server's tests.
import { once } from 'node:events'
import { Client, ConsortError } from '@consort/client'
import t from 'tap'
import { mock } from './support.ts'

const INPUTS = { x: { shape: [1], data: Int32Array.of(1) } }

t.test('a call goes under the path of the URL, with the headers', async (t) => {
  const answer = '{"model_name":"m","parameters":{"a":1,"b":{}},"outputs":[]}'
  const { server, client } = await mock(
    t,
    (_, response) => response.end(answer),
    { headers: { 'x-key': 'k' } },
    '/gateway/',
  )
  const [[request], result] = await Promise.all([
    once(server, 'request'),
    client.infer('a/b é', INPUTS, { version: 2 }),
  ])
  t.equal(request.url, '/gateway/v2/models/a%2Fb%20%C3%A9/versions/2/infer')
  t.equal(request.headers['x-key'], 'k')
  t.strictSame(result, { id: '', modelName: 'm', modelVersion: 0, parameters: { a: 1 }, outputs: {} })
})

t.test('each kind of bad answer has its code', async (t) => {
  const cases = [
    [400, '{"error":"why"}', 'INVALID_ARG', /^why$/],
    [404, '{"error":"why"}', 'NOT_FOUND', /^why$/],
    [500, 'null', 'INTERNAL', /^HTTP 500 null$/],
    [501, '', 'UNSUPPORTED', /^HTTP 501$/],
    [502, '<html>Bad gateway', 'UNAVAILABLE', /^HTTP 502 <html>Bad gateway$/],
    [503, '{"error":"why"}', 'UNAVAILABLE', /^why$/],
    [401, '{"error":{}}', 'UNKNOWN', /^HTTP 401/],
    [200, '<html>', 'INTERNAL', /response is malformed/],
    [200, '{"model_name":"m"}', 'INTERNAL', /outputs is missing/],
  ]
  let answer
  const { client } = await mock(t, (_, response) => response.writeHead(answer[0]).end(answer[1]))
  for (answer of cases) {
    const error = await client.infer('m', INPUTS).catch((error) => error)
    t.type(error, ConsortError)
    t.match(error, { code: answer[2], message: answer[3] })
  }
})

t.test('a probe that is denied throws, and does not say no', async (t) => {
  let status
  const { client } = await mock(t, (_, response) => response.writeHead(status).end('{"error":"why"}'))
  for (status of [401, 403]) {
    for (const ask of [() => client.isLive(), () => client.isReady(), () => client.isModelReady('m')]) {
      await t.rejects(ask(), { code: 'UNKNOWN', status, message: 'why' })
    }
  }
  for (status of [400, 404, 503]) t.equal(await client.isModelReady('m'), false)
})

t.test('a connection that breaks is UNAVAILABLE, with its cause', async (t) => {
  const { client } = await mock(t, (request) => request.socket.destroy())
  await t.rejects(client.isLive(), { code: 'UNAVAILABLE', message: /no answer from http:\/\/127.0.0.1/, cause: Error })
  await client.close()
  await t.rejects(client.isLive(), { code: 'UNAVAILABLE' })
})

t.test('a signal ends a call, whether it was sent or still waits for a connection', async (t) => {
  const paths = []
  const handler = (request, response) => {
    paths.push(request.url)
    if (request.method === 'GET') response.end()
  }
  const { server, client } = await mock(t, handler, { connections: 1 })
  const [first, second] = [new AbortController(), new AbortController()]
  const sent = client.infer('sent', INPUTS, { signal: first.signal })
  const waiting = client.infer('waiting', INPUTS, { signal: second.signal })
  const [{ socket }] = await once(server, 'request')
  second.abort('why')
  await t.rejects(waiting, { code: 'CANCELLED', cause: 'why' })
  first.abort()
  await Promise.all([t.rejects(sent, { code: 'CANCELLED' }), new Promise((resolve) => socket.on('close', resolve))])
  await t.rejects(client.infer('late', INPUTS, { signal: first.signal }), { code: 'CANCELLED' })
  t.equal(await client.isLive(), true)
  t.strictSame(paths, ['/v2/models/sent/infer', '/v2/health/live'])
})

t.test('bad arguments are INVALID_ARG', async (t) => {
  for (const url of ['', 'grpc://localhost:8001', 'http://']) t.throws(() => new Client(url), { code: 'INVALID_ARG' })
  t.throws(() => new Client('localhost', { connections: 0 }), { code: 'INVALID_ARG' })
  const { client } = await mock(t, () => t.fail('a request was sent'), { headers: { 'x-key': 'a\nb' } })
  await t.rejects(client.isLive(), { code: 'INVALID_ARG', message: /x-key/ })
  await t.rejects(client.infer('', INPUTS), { code: 'INVALID_ARG', message: /name/ })
  await t.rejects(client.infer('m', INPUTS, { compression: 'br' }), { code: 'INVALID_ARG', message: /compression/ })
})
