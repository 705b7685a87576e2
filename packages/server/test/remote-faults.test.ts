// Remote models whose far side misbehaves.
import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:https'
import { join } from 'node:path'
import t from 'tap'
import { repository, row, serve, until, values } from '../../runtime/test/support.ts'
import { DECLARED, farSide, hangUp, hold, loadError, outputs, remote, reply, untilReady } from './remote-support.ts'

const KEY = 'a-key-for-the-far-side'
const BUDGET_BYTES = 16 << 20
const X = { X: row(5) }
const [a, b] = [await farSide(t), await farSide(t)]
const both = [a.url, b.url]
const SELDOM = { health_interval_ms: 3_600_000 }
process.env.FAR_KEY = KEY
const { runtime, infer, log } = await serve(
  t,
  {
    one: remote(a.url, { model: 'far model', model_version: 3, api_key_env: 'FAR_KEY' }),
    two: remote(both, {}, DECLARED),
    unwatched: remote(both, SELDOM, DECLARED),
    idempotent: remote(both, { idempotent: true }, DECLARED),
    stateful: remote(both, { idempotent: true }, `${DECLARED} sequence_batching {}`),
    hasty: remote(a.url, { timeout_ms: 30 }, DECLARED),
    narrow: remote(a.url, { connections: 1 }, `${DECLARED} dynamic_batching {}`),
  },
  { memoryBudget: BUDGET_BYTES },
)
const tries = () => a.seen.length + b.seen.length
const problems = (name) =>
  runtime
    .model(name)
    .status()
    .addresses.map(({ problem }) => problem)
/** Whichever address is asked next does the next of these. */
const script = (...steps) => (a.script = b.script = steps)
t.beforeEach(() => void (script(), (a.seen = []), (b.seen = [])))

t.test('a server with no extension gets JSON, the key and the parameters', async (t) => {
  t.same(values(await infer('one', X, { id: 'r', priority: 2, parameters: { tone: 'dry', explain: true } })), [5])
  const [{ url, headers, body }] = a.seen
  t.equal(url, '/v2/models/far%20model/versions/3/infer')
  t.equal(headers.authorization, `Bearer ${KEY}`)
  t.same([body.id, body.parameters], ['r', { tone: 'dry', priority: 2, consort_hops: 1 }])
  t.match(runtime.model('one').config, { maxBatchSize: 0, inputs: [{ dims: [-1, 1] }] })
})

t.test('an answer is not trusted', async (t) => {
  const endless = (response) => {
    const pour = () => response.destroyed || response.write(Buffer.alloc(1 << 20), pour)
    pour()
  }
  const cases = [
    [(r) => reply(r, 200, outputs({ datatype: 'INT32' })), /output 'Y' is INT32, but the config says FP32/],
    [(r) => reply(r, 200, outputs({ shape: [1, 2], data: [1, 2] })), /output 'Y' the shape \[1,2\]/],
    [(r) => reply(r, 200, outputs({ shape: [2 ** 40, 1] })), /has 1 elements/],
    [(r) => reply(r, 200, '<html>'), /its answer cannot be used/],
    [(r) => reply(r, 307, '', { location: `${b.url}/v2/models/m/infer` }), /307: a redirect, which is not followed/],
    [(r) => reply(r, 200, 'x', { 'content-length': 2 ** 40 }), /larger than 8388608 bytes/],
    [endless, /larger than 8388608 bytes/],
    [(r) => endless(r.writeHead(500)), /larger than 1048576 bytes/],
    [
      (r, { headers }) => reply(r, 401, `no: ${headers.authorization}`),
      /401.*no: Bearer \[key\] .*check its 'api_key_file'/,
    ],
    [(r) => reply(r, 400, { error: 'e'.repeat(5000) }), /400: e{1000}$/],
  ]
  for (const [answer, expected] of cases) {
    script(answer)
    const { message } = await infer('one', X).catch((error) => error)
    t.match(message, new RegExp(`^remote model 'one' at ${a.url}: .*${expected.source}`))
  }
  t.same([a.seen.length, b.seen.length], [cases.length, 0], 'none was tried again')
  t.notMatch(JSON.stringify([log, runtime.model('one').config.json]), KEY)
})

t.test('only what is safe is tried again', async (t) => {
  const full = (r) => reply(r, 503, { error: 'Exceeds maximum queue size' })
  const later = (r) => reply(r, 503, { error: `in ensemble 'e', Exceeds maximum queue size` })
  const sequence = { sequence: { id: 1, start: true, end: true } }
  const cases = [
    ['two', {}, [full], 2, true],
    ['two', {}, [full, full, full], 3, /on try 3: it answered 503: Exceeds/],
    ['two', {}, [later], 1, /503: in ensemble/],
    ['two', {}, [hangUp], 1, /: no answer: other side closed; the request may have run$/],
    ['two', {}, [(r) => full(r.setHeader('consort-retry', 'unsafe'))], 1, /Exceeds/],
    ['two', {}, [(r) => later(r.setHeader('consort-retry', 'safe'))], 2, true],
    ['one', {}, [full], 2, true],
    ['one', {}, [(r) => full(r.setHeader('retry-after', 1))], 1, /Exceeds/],
    ['idempotent', {}, [hangUp, later], 3, true],
    ['idempotent', {}, [(r) => reply(r, 500, { error: 'a bug' })], 1, /500: a bug/],
    ['idempotent', sequence, [hangUp], 1, /may have run/],
    ['stateful', sequence, [hangUp], 1, /may have run/],
  ]
  for (const [model, options, steps, count, expected] of cases) {
    const before = tries()
    script(...steps)
    const outcome = await infer(model, X, options).then(Boolean, ({ code, message }) => `${code} ${message}`)
    t.match([tries() - before, outcome], [count, expected], model)
  }
})

t.test('a pooled connection that has just been closed costs no request', async (t) => {
  for (let round = 1; round <= 20; round++) {
    await infer('narrow', X)
    a.seen.at(-1).socket.destroy()
  }
  t.equal(tries(), 20)
  await infer('narrow', X)
  await infer('narrow', X)
  t.equal(a.seen.at(-1).socket, a.seen.at(-2).socket, 'and one that is open is used again')
})

t.test('deadlines and cancellation close the connection', async (t) => {
  const closed = () => until(() => a.seen.every(({ socket }) => socket.destroyed))
  script(hold, hold, hold)
  await t.rejects(infer('hasty', X), { code: 'UNAVAILABLE', message: /'hasty'.* no answer within 30 ms/ })
  await t.rejects(infer('one', X, { timeoutUs: 30_000 }), { message: /Request timeout expired after 30000/ })
  await closed()
  const request = infer('one', X, { id: 'last', timeoutUs: 60e6 })
  await until(() => a.seen.at(-1)?.body.id === 'last')
  const { timeout } = a.seen.at(-1).body.parameters
  t.ok(timeout > 0 && timeout < 60e6, 'the far side is told what is left')
  request.cancel()
  await t.rejects(request, { code: 'CANCELLED' })
  await closed()
})

t.test('a batch is one call, which outlives those who leave it', async (t) => {
  script(hold, hold)
  const first = infer('narrow', X)
  const [stays, leaves] = [infer('narrow', { X: { shape: [2, 1], data: [1, 2] } }), infer('narrow', { X: row(3) })]
  const last = infer('narrow', { X: row(4) })
  const apart = infer('narrow', { X: row(9) }, { parameters: { other: 1 } })
  await until(() => a.seen.length === 1)
  a.seen[0].echo()
  await until(() => a.seen.length === 2)
  t.match(a.seen[1].body.inputs, [{ shape: [4, 1], data: [1, 2, 3, 4] }])
  leaves.cancel()
  a.seen[1].echo()
  const answers = await Promise.all([first, stays, last, apart])
  t.same(
    answers.map((answer) => values(answer)),
    [[5], [1, 2], [4], [9]],
  )

  script(hold, (r) => reply(r, 200, outputs()))
  const [ahead, ...joined] = [infer('narrow', X), infer('narrow', X), infer('narrow', X)]
  await until(() => a.seen.length === 4)
  a.seen[3].echo()
  await ahead
  for (const one of joined) await t.rejects(one, { message: /shape \[1,1\], but the batch has 2 rows/ })
})

t.test('the least loaded address is chosen, and a sequence keeps its own', async (t) => {
  script(hold)
  const slow = infer('two', X)
  await until(() => tries() === 1)
  const [busy, free] = a.seen.length === 1 ? [a, b] : [b, a]
  for (let round = 0; round < 4; round++) await infer('two', X)
  t.same([busy.seen.length, free.seen.length], [1, 4])
  busy.seen[0].echo()
  await slow

  for (const model of ['stateful', 'two']) {
    ;[a.seen, b.seen] = [[], []]
    for (const flags of [{ start: true }, {}, { end: true }]) {
      await Promise.all([1, 2, 3, 4, 5, 6, 7].map((id) => infer(model, X, { sequence: { id, ...flags } })))
    }
    const [onA, onB] = [a, b].map(({ seen }) => new Set(seen.map(({ body }) => body.parameters.sequence_id)).size)
    t.ok(onA > 0 && onB > 0 && onA + onB === 7, `${model}: ${onA} and ${onB}`)
  }
})

t.test('readiness follows the addresses', async (t) => {
  a.stop()
  for (let round = 0; round < 4; round++)
    t.same(values(await infer('unwatched', X)), [5], 'never sent, so sent elsewhere')
  t.match(problems('unwatched'), [/ECONNREFUSED/, undefined])
  t.equal(runtime.model('unwatched').status().outage, 'partial')
  b.isReady = false
  await untilReady(runtime, 'two', false)
  await t.rejects(infer('two', X), {
    code: 'UNAVAILABLE',
    message: /no address is ready: .*ECONNREFUSED.*ready gave 400/,
  })

  const late = await serve(t, { declared: remote(a.url, {}, DECLARED) })
  t.equal(await late.runtime.allModelsReady(), false)
  t.match(await late.runtime.control.index(), [{ state: 'UNAVAILABLE', reason: /lost 1 of its 1 addresses.*REFUSED/ }])
  await t.rejects(serve(t, { bare: remote(a.url) }), /no address is ready .*ECONNREFUSED.*Declare 'max_batch_size'/)

  const { metadata } = a
  a.metadata = { ...metadata, outputs: [{ name: 'Y', datatype: 'INT8', shape: [-1, 1] }] }
  await a.restart()
  await until(() => /output 'Y' is FP32 here, and INT8 there/.test(problems('two')[0]))
  a.metadata = { inputs: [{ name: 'X', datatype: 'FP32', shape: [{}] }] }
  await until(() => /input 1 of its metadata has no valid/.test(problems('two')[0]))
  a.metadata = metadata
  await untilReady(late.runtime, 'declared')
  t.same(values(await late.infer('declared', X)), [5])
})

t.test('a private authority, a client certificate and a key in a file', async (t) => {
  const folder = repository(t)
  const [cert, key] = ['cert.pem', 'key.pem'].map((name) => join(folder, name))
  const flags =
    '-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=far -addext subjectAltName=IP:127.0.0.1'
  execFileSync('openssl', ['req', ...flags.split(' '), '-out', cert, '-keyout', key], { stdio: 'pipe' })
  const pem = { cert: readFileSync(cert), key: readFileSync(key) }
  const far = await farSide(t, (handler) => createServer({ ...pem, ca: pem.cert, requestCert: true }, handler))
  const url = `https://127.0.0.1:${far.port}`
  const all = {
    tls_ca_file: cert,
    tls_cert_file: cert,
    tls_key_file: key,
    api_key_file: 'key',
    api_key_header: 'x-key',
  }
  const models = {
    known: { ...remote(url, all), files: { key: `${KEY}\n` } },
    wary: remote(url, SELDOM, DECLARED),
    stranger: remote(url, { tls_ca_file: cert, ...SELDOM }, DECLARED),
    keyless: remote(url, all),
    unset: remote(url, { api_key_env: 'NO_FAR_KEY' }),
    swapped: remote(url, { tls_cert_file: key, tls_key_file: cert }),
  }
  const { log, infer } = await serve(t, models, { exitOnError: false })
  t.same(values(await infer('known', X)), [5])
  t.equal(far.seen[0].headers['x-key'], KEY)
  await t.rejects(infer('wary', X), { message: /self.signed certificate/ })
  await t.rejects(infer('stranger', X), { message: /no address is ready/ })
  t.match(loadError(log, 'keyless'), /'api_key_file' names a file that cannot be read/)
  t.match(loadError(log, 'unset'), /'api_key_env' names NO_FAR_KEY, .* has none/)
  t.match(loadError(log, 'swapped'), /'tls_cert_file' cannot be used with 'tls_key_file'/)
})
