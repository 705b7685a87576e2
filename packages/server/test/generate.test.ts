// What generate and generate_stream answer.
import { gzipSync } from 'node:zlib'
import t from 'tap'
import { counter, ENDLESS, stumbler } from '../../runtime/test/counter.ts'
import { addGraph, ensemble, onnx, pipe, until } from '../../runtime/test/support.ts'
import { echo, serveHttp } from './support.ts'

const { model, runs, release } = counter(t)
const models = {
  echo,
  counter: model,
  stumbler,
  add: onnx(addGraph()),
  twice: ensemble(pipe('add', 'add')),
  streaming: ensemble(pipe('counter', 'add')),
}
const { client, call } = await serveHttp(t, models, { maxInputBytes: 10_000 })

const post = (path, body, headers?) => call(`/v2/models/${path}`, JSON.stringify(body), headers)
const event = (y) => `data: {"model_name":"counter","model_version":"1","Y":${y}}\n\n`

async function ys(stream) {
  const seen = []
  for await (const { Y } of stream) seen.push(Y)
  return seen
}

t.test('generate answers for models and ensembles, decoupled or not', async (t) => {
  const { headers, body } = await post('add/versions/1/generate', { X: 1, id: 'r' })
  t.equal(headers['content-type'], 'application/json')
  t.equal(String(body), '{"id":"r","model_name":"add","model_version":"1","Y":2}')
  t.has(await client.generate('twice', { X: 1 }), { model_name: 'twice', Y: 3 })
  t.has(await client.generate('counter', { X: 1 }), { Y: 0 })
  t.has(await client.generate('streaming', { X: 1 }), { Y: 1 })
})

t.test('values come back exactly', async (t) => {
  const fields = {
    INT64: -(2n ** 63n),
    UINT64: [2n ** 64n - 1n, 1],
    FP64: [NaN, 0.1],
    BOOL: true,
    BYTES: 'é\n\n',
    INT8: [],
  }
  const { model_name, model_version, ...outputs } = await client.generate('echo', fields)
  t.strictSame([model_name, model_version], ['echo', '1'])
  t.strictSame(outputs, Object.fromEntries(Object.entries(fields).map(([name, value]) => [`${name}_OUT`, value])))
})

t.test('generate fails unless there is exactly one response, and cancels the rest', async (t) => {
  const failure = (message) => ({ code: 'INTERNAL', message })
  await t.rejects(client.generate('counter', { X: 0 }), failure(/exactly 1 response.*none/))
  await t.rejects(client.generate('counter', { X: ENDLESS, id: 'many' }), failure(/exactly 1 response.*several/))
  await until(() => runs.many?.ended)
  await t.rejects(client.generate('counter', { X: 1, failAt: 1 }), failure(/failed at 1/))
})

t.test('a stream is events with no end marker, on a connection that lives on', async (t) => {
  const { status, headers, body, socket } = await post('counter/generate_stream', { X: 2 })
  t.equal(status, 200)
  t.equal(headers['content-type'], 'text/event-stream; charset=utf-8')
  t.equal(String(body), event(0) + event(1))
  const empty = await post('counter/generate_stream', { X: 0 })
  t.strictSame([empty.status, String(empty.body), empty.socket === socket], [200, '', true])

  t.strictSame(await ys(client.generateStream('counter', { X: 1000 })), [...Array(1000).keys()])
  t.strictSame(await ys(client.generateStream('streaming', { X: 3 })), [1, 2, 3])
  t.strictSame(await ys(client.generateStream('twice', { X: 1 })), [3])
})

t.test('an event leaves before the next is made', async (t) => {
  const stream = client.generateStream('counter', { X: 2, id: 'prompt', parameters: { holdAt: 1 } })
  t.has((await stream.next()).value, { id: 'prompt', Y: 0 })
  release('prompt')
  t.strictSame(await ys(stream), [1])
})

t.test('the first response fixes the status, and an error is an event', async (t) => {
  const early = await post('counter/generate_stream', { X: 5, failAt: 0 })
  t.equal(early.status, 500)
  t.match(String(early.body), /^data: {"error":".*failed at 0.*"}\n\n$/)
  const late = await post('counter/generate_stream', { X: 5, failAt: 1 })
  t.equal(late.status, 200)
  t.match(String(late.body), /^data: {.*"Y":0}\n\ndata: {"error":".*failed at 1.*"}\n\n$/)
  await t.rejects(ys(client.generateStream('echo', { BOOL: true, fail: 'x' })), {
    code: 'INTERNAL',
    message: /to fail/,
  })
})

t.test('an error response is an event that the stream outlives, and fails generate', async (t) => {
  const { status, body } = await post('stumbler/generate_stream', { X: 1 })
  t.equal(status, 200)
  t.match(String(body), /^data: {.*"Y":0}\n\ndata: {"error":".*stumbled"}\n\ndata: {.*"Y":1}\n\n$/)
  const failure = { code: 'UNAVAILABLE', message: /stumbled/ }
  await t.rejects(ys(client.generateStream('stumbler', { X: 0 })), failure)
  await t.rejects(client.generate('stumbler', { X: 1 }), failure)
})

t.test('a request that is refused gets plain JSON', async (t) => {
  for (const route of ['generate', 'generate_stream']) {
    const cases = [
      [await post(`other/${route}`, {}), 404, /other/],
      [await call(`/v2/models/add/${route}`), 405, /takes POST/],
      [await post(`add/${route}`, {}), 400, /'X'/],
      [await post(`add/${route}`, { X: 'one' }), 400, /input 'X' is FP32/],
      [await post(`add/${route}`, { X: 1, more: {} }), 400, /'more'/],
      [await post(`echo/${route}`, { FP64: Array(2000).fill(0) }), 400, /input 'FP64' exceeds the maximum/],
      [await call(`/v2/models/add/${route}`, [' '.repeat(10_000), '{}']), 400, /body exceeds the maximum/],
      [await call(`/v2/models/add/${route}`, gzipSync('{}'), { 'content-encoding': 'gzip' }), 400, /Content-Encoding/],
    ]
    for (const [{ status, json }, expected, message] of cases) {
      t.equal(status, expected)
      t.match(json().error, message)
    }
  }
})
