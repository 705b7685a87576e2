// Keys, restricted APIs, and what web pages may do.
import { once } from 'node:events'
import { rmSync, writeFileSync } from 'node:fs'
import { get } from 'node:http'
import { join } from 'node:path'
import { grpcSchema } from '@consort/protocol'
import { exposureWarning, GROUPS, openKeys, openTls, Secrets, startHttp, startMetrics } from '@consort/server'
import t from 'tap'
import { gate, javascript, recordingLog, repository, until } from '../../runtime/test/support.ts'
import { denialOf } from '../dist/access/gate.js'
import { hostRefusal, pageRefusal } from '../dist/access/sites.js'
import { certify } from './certificates.ts'
import { ask, MODELS, openGrpc } from './grpc-support.ts'
import { echo, FRONT_OPTIONS, serveHttp } from './support.ts'

const keysOf = (...keys) => ({ current: new Secrets(keys) })
const bearer = (key) => (key ? { authorization: `Bearer ${key}` } : {})
const keys = { inference: keysOf('first', 'user'), admin: keysOf('admin') }
const APP = 'https://app.example.com'
const options = { gate: { keys }, corsOrigins: [APP], allowedHosts: ['models.example.com', '*.corp.example'] }
const held = gate(t)
const { call, connect, runtime } = await serveHttp(t, { add: MODELS.add, held: javascript(held.source) }, options)

const M = '/v2/models/add'
/** Each route's role, and its group in Triton. */
const ROUTES = [
  ['anyone', 'health', 'GET /v2/health/live', 'GET /v2/health/ready'],
  ['inference', 'health', `GET ${M}/ready`, `GET ${M}/versions/1/ready`],
  ['inference', 'metadata', 'GET /v2', `GET ${M}`, 'GET /v2/models/%61dd?x=/v2/health/live'],
  ['inference', 'model-config', `GET ${M}/config`, `GET ${M}/graph`],
  [
    'inference',
    'inference',
    ...['infer', 'infer_stream', 'generate', 'generate_stream'].map((end) => `POST ${M}/${end}`),
  ],
  ['inference', 'metadata', 'GET /v1/models', 'GET /v1/models/org/name'],
  [
    'inference',
    'inference',
    ...['embeddings', 'rerank', 'chat/completions', 'completions'].map((end) => `POST /v1/${end}`),
  ],
  ['inference', 'inference', 'POST /v2/rerank'],
  ['inference', 'statistics', `GET ${M}/stats`, 'GET /v2/models/stats'],
  ['inference', 'statistics', ...['status', 'workers', 'memory'].map((end) => `GET /v2/consort/${end}`)],
  [
    'admin',
    'model-repository',
    ...['index', 'models/add/load', 'models/add/unload'].map((end) => `POST /v2/repository/${end}`),
  ],
  ['admin', 'shared-memory', 'GET /v2/systemsharedmemory/status', 'POST /v2/cudasharedmemory/region/a/register'],
  ['admin', 'trace', 'GET /v2/trace/setting', `POST ${M}/trace/setting`],
  ['admin', 'logging', 'GET /v2/logging', 'POST /v2/logging'],
].flatMap(([role, group, ...lines]) => lines.map((line) => ({ role, group, line })))

const METHODS = [
  [/^(ServerLive|ServerReady|Check)$/, 'anyone', 'health'],
  [/^ModelReady$/, 'inference', 'health'],
  [/Metadata$/, 'inference', 'metadata'],
  [/^ModelConfig$/, 'inference', 'model-config'],
  [/Infer$/, 'inference', 'inference'],
  [/^ModelStatistics$/, 'inference', 'statistics'],
  [/^Repository/, 'admin', 'model-repository'],
  [/SharedMemory/, 'admin', 'shared-memory'],
  [/^TraceSetting$/, 'admin', 'trace'],
  [/^LogSettings$/, 'admin', 'logging'],
]
const methodNames = [...Object.keys(grpcSchema().lookupService('GRPCInferenceService').methods), 'Check']

/** For no key, a wrong one, one for inference and one for administration. */
const KEYS = [undefined, 'use', 'user', 'admin']
const EXPECTED = { anyone: [0, 0, 0, 0], inference: [401, 401, 0, 0], admin: [401, 401, 403, 0] }

async function statusOf(grpc, name, headers) {
  const { stream, status } = grpc.open(name, headers)
  stream.end(Buffer.alloc(5))
  return String(await status)
}

t.test('each route and method takes the keys of its role', async (t) => {
  for (const { role, line } of [...ROUTES, { role: 'inference', line: 'GET /v2/models/%zz' }]) {
    const [method, path] = line.split(' ')
    const found = []
    for (const key of KEYS) found.push((await call(path, method === 'POST' ? '{' : undefined, bearer(key))).status)
    t.same(
      found.map((status) => (status === 401 || status === 403 ? status : 0)),
      EXPECTED[role],
      line,
    )
  }
  const grpc = await openGrpc(t, runtime, options)
  for (const name of methodNames) {
    const [, role] = METHODS.find(([pattern]) => pattern.test(name))
    const found = await Promise.all(KEYS.map((key) => statusOf(grpc, name, bearer(key))))
    const toNumber = (text) =>
      text.startsWith('UNAUTHENTICATED') ? 401 : text.startsWith('PERMISSION_DENIED') ? 403 : 0
    t.same(found.map(toNumber), EXPECTED[role], name)
  }
  t.equal((await call('/v2')).headers['www-authenticate'], 'Bearer')
  t.equal((await call('/v2', undefined, { authorization: 'bearer  user' })).status, 200)
  t.equal((await call('/v2', undefined, { authorization: ['Bearer a', 'Bearer user'] })).status, 401)
})

t.test('one kind of key alone never leaves administration open', async (t) => {
  const kindOf = (keys, api, key) => denialOf({ keys }, api, (name) => bearer(key)[name])?.kind
  t.equal(kindOf({ inference: keys.inference }, 'model-repository'), 'unauthenticated')
  t.equal(kindOf({ inference: keys.inference }, 'model-repository', 'user'), 'forbidden')
  t.equal(kindOf({ admin: keys.admin }, 'model-repository'), 'unauthenticated')
  t.equal(kindOf({ admin: keys.admin }, 'inference'), undefined)
})

t.test('a refusal comes before the body', async (t) => {
  for (const expect of ['', 'Expect: 100-continue\r\n']) {
    const socket = connect()
    socket.write(`POST ${M}/infer HTTP/1.1\r\nHost: test\r\nContent-Length: 1000000\r\n${expect}\r\n`)
    const [head] = await once(socket, 'data')
    t.match(String(head), new RegExp(`^HTTP/1.1 401 .*Connection: ${expect ? 'close' : 'keep-alive'}`, 's'))
  }
})

t.test("restricted APIs have Triton's groups and answers", async (t) => {
  const restrictions = Object.fromEntries(
    GROUPS.map((group) => [group, { header: `K-${group}`, value: new Secrets([group]) }]),
  )
  const all = Object.fromEntries(GROUPS.map((group) => [`k-${group}`, group]))
  const more = { gate: { restrictions }, log: recordingLog() }
  const front = await startHttp(runtime, { ...FRONT_OPTIONS, maxInputBytes: 1000, ...more })
  t.teardown(() => (front.destroy(), front.close()))
  for (const { group, line } of ROUTES) {
    const [method, path] = line.split(' ')
    const ask = (headers) => fetch(`http://127.0.0.1:${front.addresses[0].port}${path}`, { method, headers })
    const refused = await ask({ ...all, [`k-${group}`]: 'wrong' })
    const { error } = await refused.json()
    t.same(
      [refused.status, /^\/v1|rerank/.test(path) ? error.message : error],
      [403, `This API is restricted, expecting header 'K-${group}'`],
      line,
    )
    t.not((await ask(all)).status, 403, line)
  }
  const grpc = await openGrpc(t, runtime, more)
  for (const name of methodNames) {
    const [, , group] = METHODS.find(([pattern]) => pattern.test(name))
    t.match(
      await statusOf(grpc, name, {}),
      new RegExp(`^UNAVAILABLE.*This protocol is restricted, expecting header 'K-${group}'`),
      name,
    )
    t.notMatch(await statusOf(grpc, name, { [`k-${group}`]: group }), /restricted/, name)
  }
})

t.test('key files', async (t) => {
  const file = { flag: '--keys', path: join(repository(t), 'keys') }
  const open = (content) => (writeFileSync(file.path, content), openKeys({ file }, recordingLog()).current)
  const text = '\uFEFFone\r\n# two\r\n\r\n  thr#ee=  # whose it is\r\nfour, five'
  for (const encoding of ['utf8', 'utf16le']) {
    const secrets = open(Buffer.from(text, encoding))
    const tried = ['one', 'two', '# two', '', 'thr#ee=', 'thr', 'four', 'five']
    t.same(
      tried.filter((key) => secrets.has(key)),
      ['one', 'thr#ee=', 'four', 'five'],
      encoding,
    )
  }
  t.throws(() => open('# none\n\n'), { message: /^the file of --keys holds no key$/ })
  t.throws(() => open('a\nBearer hush'), { message: /^line 2 of the file of --keys is not a key(?!.*hush)/ })
  t.throws(() => openKeys({ file: { ...file, path: 'hush' } }), {
    message: /cannot be read: no such file or directory$/,
  })
  t.throws(() => openKeys({ variable: { name: 'KEYS', value: '' } }), { message: 'KEYS holds no key' })
})

t.test('a key file that is emptied revokes its keys, and one that is lost or damaged does not', async (t) => {
  const log = recordingLog()
  const changes = [(path) => writeFileSync(path, ''), (path) => rmSync(path), (path) => writeFileSync(path, 'a b')]
  const followed = changes.map((change) => {
    const file = { flag: '--keys', path: join(repository(t), 'keys') }
    writeFileSync(file.path, 'old')
    const opened = openKeys({ file }, log)
    change(file.path)
    return opened
  })
  await until(() => JSON.stringify(log.lines).match(/holds no key any more|stays in use/g)?.length === 3)
  t.same(
    followed.map(({ current }) => current.has('old')),
    [false, true, true],
  )
})

t.test('a revoked key starts nothing more on the gRPC calls that it has open', async (t) => {
  const inference = keysOf('old')
  const grpc = await openGrpc(t, runtime, { gate: { keys: { inference } } })
  const [stream, unary] = [grpc.stream(bearer('old')), grpc.open('ModelInfer', bearer('old'))]
  stream.send(ask('held', 1))
  await until(() => runtime.memoryStatus().requests === 1)
  inference.current = new Secrets(['new'])
  stream.send(ask('add', 2))
  unary.stream.end(unary.frame(ask('add', 3)))
  t.match(await unary.status, /^UNAUTHENTICATED/)
  held.open()
  t.match(await stream.status, /^UNAUTHENTICATED/)
  t.same(stream.lines(), ['held1 1 final'], 'what was admitted is answered first')
})

t.test('nor does it start an HTTP request whose body was still arriving', async (t) => {
  const inference = keysOf('old')
  const socket = (await serveHttp(t, { echo }, { gate: { keys: { inference } } })).connect()
  const fields = 'Host: a\r\nAuthorization: Bearer old\r\nExpect: 100-continue\r\nContent-Length: 2'
  socket.write(`POST /v2/models/echo/generate HTTP/1.1\r\n${fields}\r\n\r\n`)
  await once(socket, 'readable')
  inference.current = new Secrets(['new'])
  t.match(String(Buffer.concat(await socket.end('{}').toArray())), /^HTTP\/1.1 100 .*HTTP\/1.1 401 /s)
})

t.test('a loopback listener answers only to hosts that cannot be rebound', async (t) => {
  const good =
    'localhost:1 LocalHost. a.localhost localhost.localdomain host.docker.internal:1 10.0.0.1:80 [::1]:8 [::ffff:1.2.3.4] my_upstream models.example.com:443 a.corp.example'
  const bad =
    'example.com internal.example.com a.xinternal example.com.:80 localhost.example.com 127.0.0.1.example.com xcorp.example a.models.example.com'
  for (const host of good.split(' ')) t.equal((await call('/v2/health/live', undefined, { host })).status, 200, host)
  for (const host of bad.split(' ').flatMap((host) => [host, host])) {
    const { status, json } = await call('/v2/health/live', undefined, { host })
    t.match([status, json().error], [403, '--allowed-hosts'], host)
  }
})

t.test('only pages of its own origin may call it', async (t) => {
  const host = 'localhost:8000'
  for (const [status, headers] of [
    [200, { origin: 'http://localhost:8000' }],
    [200, { host: 'models.example.com', origin: 'https://models.example.com' }],
    [200, { origin: 'https://proxy.example.com', 'sec-fetch-site': 'same-origin' }],
    [200, { 'sec-fetch-site': 'cross-site', 'sec-fetch-mode': 'navigate' }],
    [403, { 'sec-fetch-site': 'cross-site', 'sec-fetch-mode': 'no-cors' }],
    [403, { origin: 'https://localhost:8000', 'sec-fetch-site': 'cross-site' }],
    ...['null', '', 'http://localhost', 'http://localhost:8001', `${APP}:444`].map((origin) => [403, { origin }]),
  ]) {
    const answer = await call('/v2', undefined, { host, ...bearer('user'), ...headers })
    t.equal(answer.status, status, JSON.stringify(headers))
    t.notOk(answer.headers['access-control-allow-origin'])
    if (status === 403) t.match(answer.json().error, '--cors-origin')
  }
})

t.test('beyond loopback, a port with no key refuses a foreign host', async (t) => {
  const policy = { hosts: ['0.0.0.0'] }
  const own = ['10.1.2.3:8002', 'consort:8000', 'consort.prod.svc', 'consort.prod.svc.cluster.local.:8000', undefined]
  for (const host of own) t.equal(hostRefusal(policy, host), undefined, host)
  const host = 'gpu.example.com:8000'
  for (const foreign of [host, 'consort.dev', 'a.svc.example.com'])
    t.match(hostRefusal(policy, foreign), '--allowed-hosts')
  t.match(hostRefusal({ ...policy, gate: { keys: { admin: keys.admin } } }, host), '--allowed-hosts')
  t.match(hostRefusal(policy, 'a'.repeat(60_000)), /too long for DNS$/)
  t.equal(hostRefusal({ hosts: ['GPU.example.com'] }, host), undefined, 'the name that it listens on is its own')

  const { certPath, keyPath } = certify(repository(t), '*.example.com')
  const tls = openTls({ cert: { path: certPath }, key: { path: keyPath } }, recordingLog())
  t.equal(hostRefusal({ ...policy, tls }, host), undefined, 'and so are those of its certificate')
  t.match(hostRefusal({ ...policy, tls }, 'gpu.example.net'), '--allowed-hosts')
})

t.test('the gRPC and metrics ports refuse a foreign host', async (t) => {
  const grpc = await openGrpc(t, runtime)
  const metrics = await startMetrics(runtime, { ...FRONT_OPTIONS, intervalMs: 1000, logControl: {} })
  t.teardown(() => metrics.close())
  const scrape = async (host) => {
    const request = get({ ...metrics.addresses[0], path: '/metrics', headers: { host }, agent: false })
    return (await once(request, 'response'))[0].resume().statusCode
  }
  t.same([await scrape('rebound.example.com'), await scrape('consort.prod.svc:8002')], [403, 200])
  const metadata = (host) => grpc.call('ServerMetadata', {}, { ':authority': host })
  t.match(await metadata('rebound.example.com'), /^PERMISSION_DENIED .*--allowed-hosts/)
  for (const host of ['consort.prod.svc:8001', '10.0.0.1:8001,10.0.0.2:8001'])
    t.match(await metadata(host), { name: 'consort' }, host)
})

t.test('beyond loopback with keys any client may use any name, but a page that is not on https may not', async (t) => {
  const policy = { hosts: ['0.0.0.0'], gate: { keys } }
  const host = 'gpu.example.com:8000'
  t.equal(hostRefusal(policy, host), undefined)
  t.equal(pageRefusal(policy, { host }), undefined)
  t.equal(pageRefusal(policy, { host, origin: `https://${host}` }), undefined)
  t.match(pageRefusal(policy, { host, origin: `http://${host}` }), '--allowed-hosts')
  t.equal(pageRefusal({ ...policy, allowedHosts: ['*'] }, { host, origin: `http://${host}` }), undefined)
})

t.test('CORS', async (t) => {
  const socket = connect()
  socket.write(
    `OPTIONS ${M}/infer HTTP/1.1\r\nHost: test\r\nOrigin: ${APP}\r\nAccess-Control-Request-Headers: authorization\r\n\r\n`,
  )
  t.match(
    String(await once(socket, 'data')),
    /^HTTP\/1.1 200 .*Allow-Origin: https:..app.*Allow-Headers: authorization\r/s,
  )
  for (const [status, end, key] of [
    [401, 'generate'],
    [200, 'generate', 'user'],
    [200, 'generate_stream', 'user'],
  ]) {
    t.match(await call(`${M}/${end}`, '{"X":1}', { origin: APP, ...bearer(key) }), {
      status,
      headers: {
        'access-control-allow-origin': APP,
        'access-control-expose-headers': 'Inference-Header-Content-Length',
      },
    })
  }
})

t.test('a port beyond loopback with no key is warned of', async (t) => {
  const warning = (host, guards = {}) => exposureWarning('HTTP', [{ host, port: 1 }], guards)
  for (const host of ['127.0.0.1', '127.1.2.3', '::1', '::ffff:127.0.0.1']) t.equal(warning(host), undefined, host)
  for (const host of ['0.0.0.0', '::', '10.127.0.1', 'fe80::1']) t.match(warning(host), '--api-keys-file', host)
  t.ok(warning('::', { gate: { keys: { admin: keys.admin } }, tls: { current: {} } }))
  t.equal(warning('::', { gate: { keys } }), undefined)
  t.equal(warning('::', { tls: { current: { ca: Buffer.alloc(1) } } }), undefined)
})
