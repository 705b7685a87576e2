import { once } from 'node:events'
import { connect } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import t from 'tap'
import { DescriptorAllowance, startHttp, startMetrics } from '@consort/server'
import { gate, javascript, recordingLog, until } from '../../runtime/test/support.ts'
import { MOST_STANDING } from '../dist/seats.js'
import { ask, connectGrpc, MODELS, openGrpc } from './grpc-support.ts'
import { FRONT_OPTIONS, serveHttp } from './support.ts'

const held = gate(t)
const recursive = javascript(
  `export async function execute({ inputs }, { infer }) {
    const [left] = inputs.X.data
    return left === 0 ? { Y: inputs.X } : (await infer('recursive', { X: { datatype: 'FP32', shape: [1, 1], data: [left - 1] } })).outputs
  }`,
  { extra: 'parameters { key: "max_concurrent_executions" value { string_value: "16" } }' },
)
const models = { add: MODELS.add, held: javascript(held.source), recursive }
const { runtime, call, client, memory, port } = await serveHttp(t, models, {
  runtime: { overloadMs: 250, maxCallDepth: 3 },
})

const X = { name: 'X', datatype: 'FP32', shape: [1, 1], data: [1] }
const BODY = JSON.stringify({ inputs: [X] })
const post = (model, length) =>
  `POST /v2/models/${model}/infer HTTP/1.1\r\nHost: a\r\nContent-Length: ${length}\r\n\r\n`
const get = (path, more = '') => `GET ${path} HTTP/1.1\r\nHost: a\r\n${more}\r\n`

async function open(t, start, options) {
  const front = await start(runtime, { ...FRONT_OPTIONS, maxInputBytes: 2 ** 20, log: recordingLog(), ...options })
  t.teardown(() => (front.destroy(), front.close()))
  return front.addresses[0].port
}

/** `said` grows with what the server sends. */
function dial(t, port, text = '') {
  const socket = Object.assign(connect(port, '127.0.0.1'), { said: '' })
  t.teardown(() => socket.destroy())
  socket.on('error', () => {}).on('data', (chunk) => (socket.said += chunk))
  socket.write(text)
  const closed = new Promise((resolve) => socket.on('close', () => resolve(socket.said)))
  return Object.assign(socket, { all: closed })
}

async function drip(stream, isOver) {
  for (; !isOver(); await sleep(10)) stream.write(' ')
}

t.test('axes and tensors, on both fronts', async (t) => {
  const grpc = await openGrpc(t, runtime)
  const many = Array(16_385).fill({ name: 'X' })
  for (const [fields, expected] of [
    [{ inputs: [{ ...X, shape: Array(65).fill(1) }] }, "shape of input 'X' has 65 axes, and a tensor may have 64"],
    [{ inputs: many }, 'there are 16385 inputs, and the limit is 16384'],
    [{ inputs: [X], outputs: many }, 'there are 16385 outputs, and the limit is 16384'],
  ]) {
    t.same((await call('/v2/models/add/infer', JSON.stringify(fields))).json(), { error: expected })
    t.equal(await grpc.call('ModelInfer', { model_name: 'add', ...fields }), `INVALID_ARGUMENT ${expected}`)
  }
})

t.test('the depth of calls', async (t) => {
  const recurse = (depth) => client.infer('recursive', { X: { datatype: 'FP32', shape: [1, 1], data: [depth] } })
  await t.resolves(recurse(3))
  await t.rejects(recurse(4), /nested more than 3 deep \(--max-call-depth\)/)
})

t.test('the size of headers', async (t) => {
  const request = get('/v2', `Cookie: ${'a'.repeat(20_000)}\r\nConnection: close\r\n`)
  t.match(await dial(t, port, request).all, /^HTTP\/1.1 431.*16384 bytes \(--http-max-header-size\)/s)
  t.match(await dial(t, await open(t, startHttp, { maxHeaderBytes: 2 ** 15 }), request).all, /^HTTP\/1.1 200/)
})

t.test('a full HTTP port answers health, and refuses the rest', async (t) => {
  const port = await open(t, startHttp, { maxConnections: 1 })
  const seated = dial(t, port, get('/v2'))
  await once(seated, 'data')
  const silent = Array.from({ length: MOST_STANDING + 1 }, () => dial(t, port))
  await Promise.race(silent.map(({ all }) => all))
  t.match(await dial(t, port, get('/v2/health/ready')).all, /^HTTP\/1.1 200.*Connection: close/s)
  const refused = await dial(t, port, post('add', BODY.length) + BODY).all
  t.match(refused, /^HTTP\/1.1 503.*Retry-After: 1\r.*limit of 1 connections \(--max-connections\)/s)
  seated.destroy()
  await until(async () => (await dial(t, port, get('/v2', 'Connection: close\r\n')).all).startsWith('HTTP/1.1 200'))
})

t.test('a full gRPC port does the same', async (t) => {
  const seated = await openGrpc(t, runtime, { maxConnections: 1, maxStreams: 7 })
  t.equal(seated.session.remoteSettings.maxConcurrentStreams, 7)
  t.match(await (await connectGrpc(t, seated.address)).call('ServerReady'), { ready: true })
  const late = await connectGrpc(t, seated.address)
  const closed = once(late.session, 'close')
  t.match(await late.call('ModelInfer', ask('add', 1)), /^UNAVAILABLE .*--max-connections/)
  await closed
  t.match(await seated.call('ModelInfer', ask('add', 1)), { id: 'add1' })
})

t.test('ports share one allowance of descriptors', async (t) => {
  const allowance = new DescriptorAllowance(2)
  const [grpc, port] = [await openGrpc(t, runtime, { allowance }), await open(t, startHttp, { allowance })]
  t.match(await dial(t, port, get('/v2')).all, /^HTTP\/1.1 503.*limit of 1 connections, which is half of ulimit -n/s)
  t.match(await dial(t, port, get('/v2/health/live')).all, /^HTTP\/1.1 200/)
  grpc.session.close()
  await until(async () => (await dial(t, port, get('/v2', 'Connection: close\r\n')).all).startsWith('HTTP/1.1 200'))
})

t.test('calls other than inference have small bodies', async (t) => {
  const parameters = Object.fromEntries(Array.from({ length: 20_000 }, (_, at) => [`p${at}`, {}]))
  const errorOf = async (path) => (await call(`/v2/repository/${path}`, JSON.stringify({ parameters }))).json().error
  t.equal(await errorOf('index'), 'the body of this route may have 131072 bytes')
  t.equal(await errorOf('models/add/load'), 'there are 20000 load parameters, and the limit is 16384')
  const more = Object.fromEntries(Array.from({ length: 40_000 }, (_, at) => [`p${at}`, {}]))
  const grpc = await openGrpc(t, runtime)
  t.match(await grpc.call('RepositoryModelLoad', { parameters: more }), /^INVALID_ARGUMENT .*too many values/)
})

t.test('a full port closes its idle connections', async (t) => {
  const options = { maxConnections: 1, stallTimeoutMs: 100 }
  const { session } = await openGrpc(t, runtime, options)
  const closed = once(session, 'close')
  t.match(await dial(t, await open(t, startHttp, options), get('/v2')).all, /^HTTP\/1.1 200.*keep-alive/s)
  await closed
})

t.test('a request that drips is dropped, on every port', async (t) => {
  // On a busy machine a pause may be taken for a stall, which ends the request too.
  const options = { stallTimeoutMs: 100, cpu: false, gpu: false, intervalMs: 60_000 }
  const http = dial(t, await open(t, startHttp, options), post('add', 60_000))
  const metrics = dial(t, await open(t, startMetrics, options), 'GET /metrics HTTP/1.1\r\nName: a')
  const grpc = (await openGrpc(t, runtime, options)).stream()
  let status
  void grpc.status.then((said) => (status = said))
  grpc.stream.write(Buffer.from([0, 0, 0, 0xff, 0]))
  await Promise.all([
    drip(http, () => !http.writable),
    drip(metrics, () => !metrics.writable),
    drip(grpc.stream, () => status),
  ])
  t.match(await http.all, /^$|^HTTP\/1.1 408.*less than 64 KiB/s)
  t.match(status, /^reset|^DEADLINE_EXCEEDED.*less than 64 KiB/)
})

t.test('the start of a small gRPC message counts against the budget', async (t) => {
  await until(() => memory().used_bytes === 0)
  const call = (await openGrpc(t, runtime)).stream()
  call.stream.write(Buffer.concat([Buffer.from([0, 0, 0, 0xff, 0]), Buffer.alloc(1000)]))
  await until(() => memory().used_bytes > 0)
  t.equal(memory().used_bytes, 1005)
  call.cancel()
  await until(() => memory().used_bytes === 0)
})

t.test('too much metadata resets its call, and its connection goes on', async (t) => {
  const { call } = await openGrpc(t, runtime)
  const fields = Object.fromEntries(Array.from({ length: 129 }, (_, at) => [`x-${at}`, 'a']))
  t.equal(await call('ServerLive', {}, fields), 'reset')
  t.match(await call('ServerLive'), { live: true })
})

t.test('an overloaded model sheds on both fronts, and the others serve', async (t) => {
  const grpc = await openGrpc(t, runtime)
  const admitted = []
  let refusal
  while (!refusal) {
    for (let count = 0; count < 20; count++) {
      const answer = grpc.call('ModelInfer', ask('held', 1))
      admitted.push(answer.then((said) => (typeof said === 'string' && (refusal = said), said)))
    }
    await grpc.call('ServerLive')
    await sleep(10)
  }
  t.match(refusal, /^UNAVAILABLE .*model 'held' is overloaded/)
  const waiting = memory().requests

  const unary = grpc.open('ModelInfer')
  unary.stream.end(unary.frame(ask('held', 1)))
  t.match((await once(unary.stream, 'response'))[0], { 'grpc-retry-pushback-ms': '1000' })
  t.match(await call('/v2/models/held/infer', BODY), { status: 503, headers: { 'retry-after': '1' } })
  const unsent = dial(t, port, post('held', 2 ** 20))
  t.match(String(await once(unsent, 'data')), /^HTTP\/1.1 503/, 'before a large body comes')
  t.equal((await call('/v2/models/add/infer', BODY)).status, 200)
  t.equal((await call('/v2/health/ready')).status, 200)

  const stream = grpc.stream()
  stream.send(ask('held', 2))
  await until(() => memory().requests > waiting, "a stream's request to be admitted")
  held.open()
  stream.stream.end()
  t.equal(await stream.status, 'OK')
  t.equal((await Promise.all(admitted)).filter((said) => typeof said !== 'string').length, waiting)
})
