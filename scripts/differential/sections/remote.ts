// Triton as the far side of remote models. It ends with Triton killed during a request.
import { existsSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { ensemble, row, serve, tensor, until, values } from '../../../packages/runtime/test/support.ts'
import { loadError, openStream, remote as far, untilReady } from '../../../packages/server/test/remote-support.ts'

const A = { A: row(1, 2, 3, 4) }
const DECOUPLED = 'model_transaction_policy { decoupled: true }'
const countTo = (count) => ({ N: { shape: [1], data: [count] } })
const fromAToX = (model, from, to) => ({ model, inputs: { A: from }, outputs: { X: to } })

export async function remote(t, { triton }, { repository }) {
  const to = (parameters = {}, extra?) => far(triton.url, { health_interval_ms: 200, ...parameters }, extra)
  const overGrpc = (model, extra?) => to({ model, grpc_addresses: triton.grpcAddress }, extra)
  const joining = 'dynamic_batching { preferred_batch_size: [3] max_queue_delay_microseconds: 60000000 }'
  const models = {
    ...Object.fromEntries(['mix', 'copy', 'probe', 'direct', 'pipeline', 'count'].map((name) => [name, to()])),
    stream: overGrpc('count'),
    counted: overGrpc('counted'),
    copies: overGrpc('copy', DECOUPLED),
    probes: overGrpc('probe', DECOUPLED),
    totals: overGrpc('direct', DECOUPLED),
    older: to({ model: 'mix', model_version: 1, encoding: 'json' }),
    joined: to({ model: 'mix', model_version: 2 }, joining),
    both: ensemble([fromAToX('mix', 'A', 't'), fromAToX('probe', 't', 'X')], {
      inputs: [tensor('A', 'FP32', [4])],
      outputs: [tensor('X', 'FP32', [4])],
    }),
  }
  const { runtime, infer, log } = await serve(t, models, { exitOnError: false })
  const x = async (...request) => values(await infer(...request), 'X')

  for (const name of ['mix', 'copy', 'direct', 'pipeline']) {
    const { inputs, outputs } = (await triton.get(`/v2/models/${name}`)).body
    t.hasStrict(runtime.model(name).metadata(), { inputs, outputs }, `the tensors of ${name}`)
  }
  t.match(loadError(log, 'count'), /cannot stream exact tensors, so add its gRPC port/)
  t.same(await x('both', A), [30, 33, 36, 39], 'two steps')
  t.same(await x('older', A), [20, 23, 26, 29], 'a version, as JSON')
  const half = { datatype: 'FP16', shape: [2], data: Uint16Array.of(1, 0x3c00) }
  t.same((await infer('copy', { FP16: half })).outputs, { FP16_OUT: half }, 'binary, with optional inputs')

  const executions = async () =>
    (await triton.get('/v2/models/mix/versions/2/stats')).body.model_stats[0].execution_count
  const before = await executions()
  const joined = await Promise.all([0, 1, 2].map((value) => x('joined', { A: row(value, 0, 0, 0) })))
  t.same(
    joined.map(([first]) => first),
    [27, 30, 33],
  )
  await until(async () => (await executions()) > before)
  t.equal(await executions(), before + 1, 'three requests are one call')

  await x('direct', A, { sequence: { id: 9001, start: true } })
  t.same(await x('direct', A, { sequence: { id: 9001, end: true } }), [2, 4, 6, 8], 'a sequence')
  const seen = values(await infer('probe', A, { id: 'r', parameters: { tone: 'dry' } }), 'SEEN')[0]
  t.match(JSON.parse(Buffer.from(seen)), { id: 'r', parameters: { tone: 'dry' } })
  await t.rejects(infer('probe', A, { parameters: { fail: 'INVALID_ARG' } }), {
    code: 'INVALID_ARG',
    message: /told to fail/,
  })

  await t.test('streams', (t) => streams(t, runtime))

  const mark = join(repository, 'probe', 'holding')
  const doomed = infer('both', A, { parameters: { hold: mark } })
  await until(() => existsSync(mark))
  const flood = openStream(runtime, 'stream', countTo(20_000), { isPaused: true })
  await until(() => flood.items.length > 0)
  // A killed Triton leaves its Python models' shared memory behind.
  const regions = readFileSync(`/proc/${triton.pid}/maps`, 'utf8').match(/\/dev\/shm\/triton_python_backend\S+/g) ?? []
  await triton.kill()
  for (const region of regions) rmSync(region, { force: true })
  await t.rejects(doomed, { code: 'UNAVAILABLE', message: /'both'.*remote model 'probe' at .*may have run/ })
  flood.resume()
  const { items, failure } = await flood.ended
  t.ok(items.every(({ X }, at) => X.data[0] === at))
  t.match(failure, { code: 'INTERNAL', message: /remote model 'stream' at / }, 'a stream that is cut short fails')
  // Each model finds out by itself, and the ensemble is not ready once either has.
  for (const name of ['both', 'mix']) await untilReady(runtime, name, false)
  await t.rejects(infer('both', A), { code: 'UNAVAILABLE', message: /no address is ready/ })
}

async function streams(t, runtime) {
  const read = async (...request) => {
    const { items, failure } = await openStream(runtime, ...request).ended
    return [...items.map(({ X }) => X.data[0]), ...(failure ? [failure.code] : [])]
  }
  t.same(await read('stream', countTo(3)), [0, 1, 2])
  t.same(await read('stream', countTo(0)), [])
  t.same(await read('stream', countTo(2), { parameters: { final_with_last: true } }), [0, 1])
  // Triton loses the items before an error now and then, if it is asked for the error's code.
  const failing = () => read('stream', countTo(2), { parameters: { fail: 'INTERNAL' } })
  t.same(await Promise.all(Array.from({ length: 30 }, failing)), Array(30).fill([0, 1, 'INTERNAL']))
  t.same(await read('stream', countTo(0), { parameters: { fail: 'INVALID_ARG' } }), ['INTERNAL'], 'it has no code')
  t.same(await read('counted', countTo(2)), [17, 20], 'a far ensemble')
  await read('totals', A, { sequence: { id: 9002, start: true } })
  t.same(await read('totals', A, { sequence: { id: 9002, end: true } }), [2], 'a sequence')

  const FP16 = { datatype: 'FP16', shape: [2], data: Uint16Array.of(1, 0x7e01) }
  const BYTES = { datatype: 'BYTES', shape: [2], data: [Buffer.of(0xff, 0, 1), Buffer.of()] }
  const { items } = await openStream(runtime, 'copies', { FP16, BYTES }).ended
  t.same(items, [{ FP16_OUT: FP16, BYTES_OUT: BYTES }], 'what JSON cannot carry')

  const options = { id: 'r', parameters: { tone: 'dry', size: 3, isLoud: true }, priority: 1, timeoutUs: 60_000_000 }
  const [{ SEEN }] = (await openStream(runtime, 'probes', A, options).ended).items
  t.match(JSON.parse(Buffer.from(SEEN.data[0])), { id: 'r', parameters: options.parameters, shape: [1, 4] })
}
