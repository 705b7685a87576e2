// Decoupled remote models, with a real Consort on the far side, over infer_stream and over gRPC.
import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { openTls, startGrpc, startHttp } from '@consort/server'
import t from 'tap'
import { addGraph, backchannel, ensemble, gate, javascript, onnx, pipe } from '../../runtime/test/support.ts'
import { recordingLog, repository, row, serve, tensor, until } from '../../runtime/test/support.ts'
import { Secrets } from '../dist/access/secrets.js'
import { certify } from './certificates.ts'
import { MODELS, openGrpc } from './grpc-support.ts'
import { DECLARED, farSide, loadError, openStream, remote } from './remote-support.ts'
import { echo, FRONT_OPTIONS, serveHttp } from './support.ts'

const DECOUPLED = 'model_transaction_policy { decoupled: true }'
const BUDGET_BYTES = 64 << 20
const told = []
const channel = backchannel(t, (message) => told.push(message))
/** Gives 1 at once, and each further item when the test says so. */
const STEPPED = `${channel.source}
  export async function* execute({ inputs, signal }) {
    signal.addEventListener('abort', () => (tell('cancelled'), hear.emit('line')))
    for (let n = 1; n <= inputs.X.data[0] && !signal.aborted; n++) {
      if (n > 1) await new Promise((resolve) => (hear.once('line', resolve), tell('waiting')))
      yield { Y: { shape: [1, 1], data: [n] } }
    }
  }`
const TOTALS = `let total
  export async function* execute({ inputs, sequence }) {
    if (sequence.start) total = 0
    for (let n = 0; n < inputs.X.data[0]; n++) yield { Y: { shape: [1, 1], data: [++total] } }
  }`
const far = await serveHttp(t, {
  count: MODELS.count,
  echo,
  stepped: javascript(STEPPED, { decoupled: true }),
  totals: javascript(TOTALS, {
    decoupled: true,
    extra: 'sequence_batching { max_sequence_idle_microseconds: 60000000 }',
  }),
  grids: javascript(
    `export async function* execute({ inputs }) {
      for (const shape of [[2, 3], [3, 2], [0, 4]]) yield { Y: { shape, data: inputs.X.data.slice(0, shape[0] * shape[1]) } }
    }`,
    {
      decoupled: true,
      maxBatchSize: 0,
      inputs: [tensor('X', 'BYTES', [6])],
      outputs: [tensor('Y', 'BYTES', [-1, -1])],
    },
  ),
})
const grpc = await openGrpc(t, far.runtime)
const grpcPort = grpc.front.addresses[0].port
const firsts = (items) => items.map(({ Y }) => Y.data[0])
const upTo = (count) => Array.from({ length: count }, (_, at) => at + 1)
const hear = async (message) => (await until(() => told.includes(message)), (told.length = 0))

/** Passes connections on to `port`, until `cut` closes them. */
async function relayTo(t, port) {
  const sockets = []
  const server = createServer((near) => {
    const farther = connect(port, '127.0.0.1')
    sockets.push(near, farther)
    for (const socket of [near, farther]) socket.on('error', () => {})
    near.pipe(farther).pipe(near)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const cut = () => sockets.splice(0).forEach((socket) => socket.destroy())
  t.teardown(() => void (server.close(), cut()))
  return { url: `127.0.0.1:${server.address().port}`, cut }
}

for (const wire of ['infer_stream', 'gRPC']) {
  await t.test(wire, async (t) => {
    const url = `127.0.0.1:${far.port}`
    const streamsAt = (address) => (wire === 'gRPC' ? { grpc_addresses: address } : { addresses: address })
    const to = (model, more = {}, extra?) =>
      remote(url, { model, ...streamsAt(wire === 'gRPC' ? grpc.address : url), ...more }, extra)
    const relay = await relayTo(t, wire === 'gRPC' ? grpcPort : far.port)
    const slow = gate(t)
    const models = {
      ...Object.fromEntries(['count', 'grids', 'stepped', 'totals'].map((name) => [name, to(name)])),
      echo: to('echo', {}, DECOUPLED),
      add: onnx(addGraph(10)),
      slow: javascript(slow.source),
      pipeline: ensemble(pipe('add', 'count', 'add')),
      impatient: to('stepped', { timeout_ms: 1000 }),
      hasty: to('count', { timeout_ms: 1000 }),
      fragile: to('stepped', { ...streamsAt(relay.url), idempotent: true }),
      doomed: ensemble(pipe('fragile', 'slow')),
    }
    const { runtime, statistics } = await serve(t, models, { memoryBudget: BUDGET_BYTES })
    const open = (name, x, options?) => openStream(runtime, name, { X: row(x) }, options)
    t.afterEach(() => until(() => far.memory().requests === 0).then(() => (told.length = 0)))

    await t.test('it is a model and a step', async (t) => {
      t.same(firsts((await open('count', 200).ended).items), upTo(200))
      t.same(await open('count', 0).ended, { items: [] })
      t.same(firsts((await open('pipeline', -7).ended).items), [11, 12, 13])
    })

    await t.test('tensors are exact', async (t) => {
      const data = upTo(6).map((at) => Buffer.of(0xff, 0, at))
      const { items } = await openStream(runtime, 'grids', { X: { shape: [6], data } }).ended
      const shapes = items.map(({ Y }) => Y.shape.join())
      t.same(shapes, ['2,3', '3,2', '0,4'])
      t.same(items[1].Y.data, data)
      const FP16 = { datatype: 'FP16', shape: [2], data: Uint16Array.of(1, 0x7e01) }
      const UINT64 = { datatype: 'UINT64', shape: [1], data: BigUint64Array.of(2n ** 64n - 1n) }
      t.same((await openStream(runtime, 'echo', { FP16, UINT64 }).ended).items, [
        { FP16_OUT: FP16, UINT64_OUT: UINT64 },
      ])
    })

    await t.test('a large tensor goes both ways', async (t) => {
      const data = Buffer.alloc(11 << 20, 'a pattern of odd length')
      const { items, failure } = await openStream(runtime, 'echo', { UINT8: { shape: [data.length], data } }).ended
      t.ok(!failure && data.equals(items[0].UINT8_OUT.data), 'it is the same', { failure })
    })

    await t.test("the far model's error follows its items", async (t) => {
      for (const count of [0, 3]) {
        const { items, failure } = await open('count', count, { parameters: { fail: true } }).ended
        t.same(firsts(items), upTo(count))
        t.match(failure, { code: 'INTERNAL', message: /^remote model 'count' at .*told to fail/ })
      }
    })

    await t.test('a sequence streams', async (t) => {
      const ask = async (flags) => firsts((await open('totals', 2, { sequence: { id: 5, ...flags } }).ended).items)
      t.same([...(await ask({ start: true })), ...(await ask({ end: true }))], upTo(4))
    })

    await t.test('a slow consumer pauses the far producer, and timeout_ms with it', async (t) => {
      const [count, width] = [400, 20_000]
      const stream = open('hasty', count, { parameters: { width }, isPaused: true })
      // By the time that a silent stream has timed out, the paused one has been paused for as long.
      await until(() => stream.items.length > 0)
      const { items, failure } = await open('impatient', 2).ended
      t.same(firsts(items), [1])
      t.match(failure, { code: 'INTERNAL', message: /no further response within 1000 ms \(timeout_ms\)/ })
      await hear('cancelled')
      t.equal(stream.items.length, 1, 'an item is larger than the window')
      await until(() => far.memory().requests === 1)
      const { used_bytes } = runtime.memoryStatus()
      t.ok(used_bytes > 2 * 4 * width && used_bytes < 1 << 20, 'what was read ahead is counted, and small', {
        used_bytes,
      })
      stream.resume()
      t.same(firsts((await stream.ended).items), upTo(count))
    })

    await t.test('a cancellation reaches the far model', async (t) => {
      const stream = open('stepped', 2)
      await hear('waiting')
      stream.cancel()
      await hear('cancelled')
      t.match(await stream.ended, { failure: { code: 'CANCELLED' } })

      const paused = open('count', 1e6, { parameters: { width: 16_384 }, isPaused: true })
      await until(() => paused.items.length > 0)
      paused.cancel()
      await until(() => far.memory().requests === 0)
    })

    await t.test('a stream that breaks is not tried again, and its error follows the items under way', async (t) => {
      const stream = open('doomed', 3)
      await Promise.all([slow.holds(1), hear('waiting')])
      relay.cut()
      await until(() => statistics('fragile').inference_stats.fail.count === 1)
      slow.open()
      const { items, failure } = await stream.ended
      t.same(firsts(items), [1])
      t.match(failure, {
        code: 'INTERNAL',
        message: /remote model 'fragile' at [^,]+: the (answer broke off|stream ended)/,
      })
    })
  })
}

t.test('a config must say how a stream is reached', async (t) => {
  const [url, plain] = [`127.0.0.1:${far.port}`, await farSide(t)]
  const cases = {
    undeclared: [remote(url, { model: 'stepped' }, DECLARED), /needs 'model_transaction_policy { decoupled: true }'/],
    routeless: [remote(plain.url, {}, DECOUPLED), /cannot stream exact tensors, so add its gRPC port/],
    uneven: [remote([url, plain.url], { grpc_addresses: grpc.address }), /one address for each of 'addresses'/],
  }
  const models = Object.fromEntries(Object.entries(cases).map(([name, [model]]) => [name, model]))
  const { log } = await serve(t, models, { exitOnError: false })
  for (const [name, [, expected]] of Object.entries(cases)) t.match(loadError(log, name), expected, name)
})

t.test('a stream that could not start goes to another address', async (t) => {
  const addresses = [`127.0.0.1:${far.port}`, `localhost:${far.port}`]
  // The first of these is no gRPC port.
  const count = remote(addresses, { grpc_addresses: `${addresses[0]}, ${grpc.address}`, health_interval_ms: 60_000 })
  const { runtime, log } = await serve(t, { count })
  for (const x of [2, 3]) t.same(firsts((await openStream(runtime, 'count', { X: row(x) }).ended).items), upTo(x))
  t.match(log.find(({ level }) => level === 'warn').message, /is not ready: .*gRPC to http:\/\/127.0.0.1/)
})

t.test("gRPC goes with the model's key and certificates", async (t) => {
  const folder = repository(t)
  const ca = certify(folder, 'ca')
  const [own, client] = [certify(folder, 'server', ca), certify(folder, 'client', ca)]
  const files = { cert: own.certPath, key: own.keyPath, clientCa: ca.certPath }
  const log = recordingLog()
  const tls = openTls(Object.fromEntries(Object.entries(files).map(([flag, path]) => [flag, { flag, path }])), log)
  const listen = async (start, gate?) => {
    const front = await start(far.runtime, { ...FRONT_OPTIONS, maxInputBytes: 1000, log, tls, gate })
    t.teardown(() => (front.destroy(), front.close()))
    return `https://127.0.0.1:${front.addresses[0].port}`
  }
  const url = await listen(startHttp)
  const parameters = {
    model: 'count',
    grpc_addresses: await listen(startGrpc, { keys: { inference: { current: new Secrets(['right']) } } }),
    tls_ca_file: ca.certPath,
    tls_cert_file: client.certPath,
    tls_key_file: client.keyPath,
    api_key_file: 'key',
  }
  const withKey = (key) => ({ ...remote(url, parameters), files: { key } })
  const { runtime } = await serve(t, { right: withKey('right'), wrong: withKey('other') })
  const read = (name) => openStream(runtime, name, { X: row(2) }).ended
  t.same(firsts((await read('right')).items), [1, 2])
  t.match((await read('wrong')).failure, { code: 'INTERNAL', message: /API key is not valid .*'api_key_file'/ })
})

t.test('infer_stream says whether a request that it refuses is safe to send again', async (t) => {
  const { status, headers } = await far.call('/v2/models/absent/infer_stream', '{"inputs": []}')
  t.same([status, headers['consort-retry']], [404, 'safe'])
})
