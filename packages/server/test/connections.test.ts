// Clients that leave, stall or send too much, and the front's own start and end.
import { once } from 'node:events'
import { createServer } from 'node:net'
import { networkInterfaces } from 'node:os'
import { setTimeout as sleep } from 'node:timers/promises'
import { Client } from '@consort/client'
import t from 'tap'
import { gate, javascript, until } from '../../runtime/test/support.ts'
import { binaryRequest, BUDGET_BYTES, echo, serveHttp } from './support.ts'

/** More than the kernel's buffers take, so most of such a response waits in the server. */
const LARGE_BYTES = 24 << 20
const STALL_MS = 200
const INPUTS = { X: { shape: [1, 1], data: Float32Array.of(1) } }
const REQUEST = { body: '{"inputs":[{"name":"X","datatype":"FP32","shape":[1,1],"data":[2]}]}' }

async function serveGated(t, options?) {
  const held = gate(t)
  return { held, ...(await serveHttp(t, { echo, gated: javascript(held.source) }, options)) }
}

function post(model, { body, headers = {} }) {
  const fields = Object.entries({ host: 'test', 'content-length': body.length, ...headers })
  const head = `POST /v2/models/${model}/infer HTTP/1.1\r\n${fields.map((field) => field.join(': ')).join('\r\n')}\r\n\r\n`
  return Buffer.concat([Buffer.from(head), Buffer.from(body)])
}

/** All that arrives until the server ends the connection. */
const readAll = async (socket) => Buffer.concat(await socket.toArray())
const statusesOf = (bytes) => Array.from(bytes.toString('latin1').matchAll(/HTTP\/1.1 (\d+)/g), ([, status]) => status)

t.test('a closed connection drops its queued requests, pipelined ones too', async (t) => {
  const { client, connect, held, memory } = await serveGated(t)
  const running = client.infer('gated', INPUTS)
  await held.holds(1)

  const socket = connect()
  socket.write(Buffer.concat(Array(3).fill(post('gated', REQUEST))))
  const abort = new AbortController()
  const aborted = t.rejects(client.infer('gated', INPUTS, { signal: abort.signal }), { code: 'CANCELLED' })
  await until(() => memory().requests === 5)
  socket.destroy()
  abort.abort()
  await aborted
  await until(() => memory().requests === 1)

  held.open()
  await running
  await client.infer('gated', INPUTS)
  t.strictSame(held.batches, [[1], [1]])
})

t.test('a closed connection frees a response that waits behind another', async (t) => {
  const { connect, held, memory, statistics } = await serveGated(t)
  const socket = connect()
  socket.write(Buffer.concat([post('gated', REQUEST), post('echo', binaryRequest(1 << 20))]))
  await until(() => statistics('echo').inference_stats.success.count === 1)
  t.ok(memory().arena_bytes >= 1 << 20)
  socket.destroy()
  await until(() => memory().arena_bytes < 1 << 20)
  held.open()
})

t.test('a request that waits for its model, or an idle connection, has not stalled', async (t) => {
  const { call, held } = await serveGated(t, { stallTimeoutMs: STALL_MS })
  const waiting = call('/v2/models/gated/infer', REQUEST.body)
  await held.holds(1)
  await sleep(3 * STALL_MS)
  held.open()
  const { status, socket } = await waiting
  t.equal(status, 200)
  await sleep(3 * STALL_MS)
  t.ok((await call('/v2')).socket === socket)
})

t.test('a sender that stalls is disconnected, and its claimed length costs nothing', async (t) => {
  const { connect } = await serveHttp(t, { echo }, { stallTimeoutMs: STALL_MS })
  const { body, headers } = binaryRequest(1000)
  const socket = connect()
  // It has been idle first, which puts a connection on its long timeout.
  await sleep(2 * STALL_MS)
  socket.write(post('echo', { body, headers: { ...headers, 'content-length': BUDGET_BYTES / 2 } }))
  t.equal((await readAll(socket)).length, 0)
})

t.test('a reader that stalls is disconnected', async (t) => {
  const { connect, log, memory } = await serveHttp(t, { echo }, { stallTimeoutMs: STALL_MS })
  const socket = connect()
  socket.write(post('echo', binaryRequest(LARGE_BYTES)))
  await until(() => log.some(({ message }) => message.includes('stalled')) && memory().used_bytes === 0)
  t.ok((await readAll(socket)).length < LARGE_BYTES)
})

t.test('a slow reader gets its own bytes, while the arena is in use and the front closes', async (t) => {
  const { client, connect, front, memory } = await serveHttp(t, { echo })
  const request = binaryRequest(LARGE_BYTES)
  const socket = connect()
  socket.write(post('echo', request))
  await once(socket, 'readable')
  t.ok(memory().arena_bytes >= LARGE_BYTES)
  await client.infer('echo', { UINT8: { shape: [LARGE_BYTES / 4], data: new Uint8Array(LARGE_BYTES / 4) } })
  const closed = front.close()
  t.ok((await readAll(socket)).subarray(-LARGE_BYTES).equals(request.body.subarray(-LARGE_BYTES)))
  await closed
  t.equal(memory().used_bytes, 0)
})

t.test('a body past the budget is refused while it is still being sent', async (t) => {
  const { connect, client, memory } = await serveHttp(t, { echo })
  const { body, headers } = binaryRequest(BUDGET_BYTES)
  const bytes = post('echo', { body, headers: { ...headers, connection: 'close' } })
  const socket = connect()
  socket.write(bytes.subarray(0, -LARGE_BYTES))
  await once(socket, 'readable')
  t.ok(memory().used_bytes < 1000)
  t.error(await new Promise((resolve) => socket.write(bytes.subarray(-LARGE_BYTES), resolve)))
  t.match(String(await readAll(socket)), /^HTTP\/1.1 400 .*--memory-budget/s)

  const zeros = { UINT8: { shape: [BUDGET_BYTES], data: new Uint8Array(BUDGET_BYTES) } }
  await t.rejects(client.infer('echo', zeros, { compression: 'gzip' }), {
    code: 'INVALID_ARG',
    message: /--memory-budget/,
  })
})

t.test('close lets running requests answer, and ends the rest', async (t) => {
  const { connect, front, held, memory } = await serveGated(t)
  const [idle, busy] = [connect(), connect()]
  busy.write(Buffer.concat(Array(2).fill(post('gated', REQUEST))))
  await until(() => memory().requests === 2)
  const closed = front.close()
  t.equal((await readAll(idle)).length, 0)
  held.open()
  const answers = await readAll(busy)
  t.strictSame(statusesOf(answers), ['200', '200'])
  t.match(String(answers), /Connection: keep-alive.*Connection: close/s)
  await closed
})

t.test('destroy ends running requests', async (t) => {
  const { client, front, held } = await serveGated(t)
  const running = client.infer('gated', INPUTS)
  await held.holds(1)
  front.destroy()
  await t.rejects(running, { code: 'UNAVAILABLE' })
  await front.close()
  held.open()
})

t.test('all hosts share one port, and one that the machine lacks is skipped', async (t) => {
  const hasIPv6 = Object.values(networkInterfaces()).some((all) => all.some(({ address }) => address === '::1'))
  const { front, port } = await serveHttp(t, { echo }, { hosts: ['127.0.0.1', '::1'] })
  t.strictSame(
    front.addresses,
    (hasIPv6 ? ['127.0.0.1', '::1'] : ['127.0.0.1']).map((host) => ({ host, port })),
  )
  const client = new Client(`${hasIPv6 ? '[::1]' : '127.0.0.1'}:${port}`)
  t.ok(await client.isLive())
  await client.close()
})

t.test('a port in use is a clear error', async (t) => {
  const other = createServer().listen(0, '127.0.0.1')
  await once(other, 'listening')
  t.teardown(() => other.close())
  const { port } = other.address()
  await t.rejects(serveHttp(t, { echo }, { hosts: ['::1', '127.0.0.1'], port }), {
    message: `cannot listen on port ${port} of 127.0.0.1: the port is in use`,
  })
})
