// HTTP/1.1 itself, byte by byte on raw sockets.
import { once } from 'node:events'
import { METHODS } from 'node:http'
import { mock } from 'node:test'
import { setImmediate as turn } from 'node:timers/promises'
import { connect as connectTls, createServer as createTlsServer } from 'node:tls'
import t from 'tap'
import { counter } from '../../runtime/test/counter.ts'
import { gate, javascript, recordingLog, until } from '../../runtime/test/support.ts'
import { serveSockets } from '../dist/http/front.js'
import { binaryRequest, BUDGET_BYTES, echo, FRONT_OPTIONS, serveHttp } from './support.ts'

const held = gate(t)
const late = gate(t)
const models = { echo, counter: counter(t).model, gated: javascript(held.source), late: javascript(late.source) }
const { connect, memory, runtime, statistics } = await serveHttp(t, models)

const CLOSE = 'Connection: close'
const head = (line, ...fields) => `${[line, ...fields].join('\r\n')}\r\n\r\n`
const get = (path, ...fields) => head(`GET ${path} HTTP/1.1`, 'Host: test', ...fields)
const postHead = (path, ...fields) => head(`POST /v2/models/${path} HTTP/1.1`, 'Host: test', ...fields)
const post = (path, body, ...fields) => postHead(path, `Content-Length: ${body.length}`, ...fields) + body
const json = (id) => JSON.stringify({ id, inputs: [{ name: 'INT8', datatype: 'INT8', shape: [1], data: [7] }] })
const infer = (id, ...fields) => post('echo/infer', json(id), ...fields)
const chunked = (...pieces) => pieces.map((piece) => `${piece.length.toString(16)}\r\n${piece}\r\n`).join('')
const LAST = get('/v2/health/live', CLOSE)
const PAD = `Pad: ${'x'.repeat(4096)}`
const IN_ONE_READ = 16

function large(byteLength) {
  const { body, headers } = binaryRequest(byteLength)
  return post('echo/infer', body.toString('latin1'), Object.entries(headers)[0].join(': '))
}

function countRuns() {
  const before = statistics('echo').inference_count
  return () => statistics('echo').inference_count - before
}

/** Every response until the server ends the connection. It fails on a byte that no framing accounts for. */
async function responsesOn(socket, { headOnly = -1 } = {}) {
  let rest = Buffer.concat(await socket.toArray()).toString('latin1')
  const take = (length, skip = 0) => {
    if (!(length >= 0 && length + skip <= rest.length)) throw new Error(`cannot frame: ${rest.slice(0, 200)}`)
    const taken = rest.slice(0, length)
    rest = rest.slice(length + skip)
    return taken
  }
  const responses = []
  while (rest) {
    const [line, ...fields] = take(rest.indexOf('\r\n\r\n'), 4).split('\r\n')
    const status = Number(/^HTTP\/1\.1 (\d{3}) \w/.exec(line)[1])
    const headers = Object.fromEntries(fields.map((field) => field.split(': ')))
    let body = ''
    if (headers['Transfer-Encoding']) {
      for (let size = 1; size > 0; body += take(size, 2)) size = parseInt(take(rest.indexOf('\r\n'), 2), 16)
    } else if (status !== 100 && responses.length !== headOnly) {
      body = take(Number(headers['Content-Length'] ?? rest.length))
    }
    responses.push({ status, headers, body })
  }
  return responses
}

function talk(text, options?) {
  const socket = connect()
  socket.write(text, 'latin1')
  return responsesOn(socket, options)
}

const statuses = (responses) => responses.map(({ status }) => status)
const ids = (responses) => responses.map(({ body }) => JSON.parse(body).id)

t.test('a connection is kept until the client says close, and nothing after that is run', async (t) => {
  const count = countRuns()
  const responses = await talk(infer('a') + infer('b', CLOSE) + infer('c'))
  t.same(ids(responses), ['a', 'b'])
  t.match(responses, [{ headers: { Connection: 'keep-alive' } }, { headers: { Connection: 'close' } }])
  t.equal(new Date(responses[0].headers.Date).toUTCString(), responses[0].headers.Date)
  t.equal(count(), 2)
})

t.test('requests may arrive a byte at a time', async (t) => {
  const socket = connect().setNoDelay()
  for (const byte of infer('a') + infer('b', CLOSE))
    await new Promise((done) => socket.write(byte, done)).then(() => turn())
  t.same(ids(await responsesOn(socket)), ['a', 'b'])
})

t.test('HTTP/1.0 needs no Host, closes unless asked, and gets no chunks', async (t) => {
  const old = (...fields) => head('GET /v2 HTTP/1.0', ...fields)
  t.match(await talk(old('Connection: keep-alive') + old() + old()), { length: 2, 1: { status: 200 } })
  const line = 'POST /v2/models/counter/generate_stream HTTP/1.0'
  const [stream] = await talk(
    `${head(line, 'Connection: keep-alive', 'Content-Length: 7', 'Expect: 100-continue')}{"X":2}`,
  )
  t.match(stream, { status: 200, headers: { Connection: 'close' }, body: /^(data: {.*}\n\n){2}$/ })
  const ambiguous = `${old('Connection: keep-alive', 'Transfer-Encoding: chunked')}0\r\n\r\n`
  t.same(statuses(await talk(ambiguous + old())), [200])
})

t.test('chunked requests with trailers, and chunked responses, leave the connection usable', async (t) => {
  const body = json('chunks')
  const request = postHead('echo/infer', 'Transfer-Encoding: chunked') + chunked(body.slice(0, 9), body.slice(9))
  const trailers = '0;note=last\r\nContent-Encoding: gzip\r\nHost: other\r\n\r\n'
  t.match(await talk(request + trailers + post('counter/generate_stream', '{"X":3,"id":"\\u00e9"}') + LAST), [
    { status: 200, body: /"id":"chunks"/ },
    { status: 200, headers: { 'Transfer-Encoding': 'chunked' }, body: /^(data: {.*}\n\n){3}$/ },
    { status: 200, body: '' },
  ])
})

t.test('Expect is answered in its turn', async (t) => {
  const socket = connect()
  socket.write(postHead('echo/infer', 'Expect: 100-Continue', `Content-Length: ${json('a').length}`))
  await once(socket, 'readable')
  socket.write(json('a') + infer('b', 'Expect: 100-continue') + infer('c', 'Expect: more') + LAST)
  t.same(statuses(await responsesOn(socket)), [100, 200, 100, 200, 417, 200])
})

t.test('HEAD gets no body, and a method is called by its name', async (t) => {
  const [first, second] = await talk(get('/v2').replace('GET', 'HEAD') + get('/v2', CLOSE).replace('GET', 'SOURCE'), {
    headOnly: 0,
  })
  t.match(first, { status: 405, headers: { Allow: 'GET', 'Content-Length': /^[1-9]/ } })
  t.match(second, { status: 405, body: /not SOURCE/ })
})

t.test('an offer to upgrade is passed over, and a tunnel is refused', async (t) => {
  const offer = ['Connection: Upgrade', 'Upgrade: h2c']
  const socket = connect()
  socket.write(infer('a', ...offer))
  await once(socket, 'readable')
  socket.write(infer('b', CLOSE))
  t.same(ids(await responsesOn(socket)), ['a', 'b'])
  t.same(statuses(await talk(head('CONNECT test:443 HTTP/1.1', 'Host: test') + LAST)), [501])
})

t.test('what cannot be read is refused after the answers before it, and ends the connection', async (t) => {
  const many = (count) => Array.from({ length: count }, (_, index) => `h${index}: 1`)
  const inChunks = postHead('echo/infer', 'Transfer-Encoding: chunked')
  const cases = {
    'no HTTP': [400, 'hello\r\n\r\n'],
    'HTTP/2': [400, 'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n'],
    'no Host': [400, head('GET /v2 HTTP/1.1')],
    'two Hosts': [400, get('/v2', 'host: other')],
    'two lengths': [400, infer('x', 'Content-Length: 1')],
    'a length and chunks': [400, infer('x', 'Transfer-Encoding: chunked')],
    'a negative length': [400, postHead('echo/infer', 'Content-Length: -1')],
    'an unknown transfer coding': [400, postHead('echo/infer', 'Transfer-Encoding: gzip')],
    'a bad chunk': [400, `${inChunks}${chunked('{')}zz\r\n`],
    'a space before a colon': [400, get('/v2', 'Name : 1')],
    'a bare line feed': [400, get('/v2', 'Name: 1\nOther: 2')],
    'a NUL': [400, get('/v2', 'Name: \0')],
    'a long header': [431, get('/v2', `Name: ${'x'.repeat(17_000)}`)],
    'a long path': [431, get(`/${'x'.repeat(17_000)}`)],
    'long trailers': [431, `${inChunks}0\r\nName: ${'x'.repeat(17_000)}\r\n\r\n`],
    'too many headers': [431, get('/v2', ...many(1000))],
    'long chunk extensions': [413, `${inChunks}1;${'x'.repeat(17_000)}\r\n`],
  }
  for (const [name, [status, text]] of Object.entries(cases)) {
    const responses = await talk(infer('a') + text + LAST)
    t.same(statuses(responses), [200, status], name)
    t.match(responses[1], { headers: { Connection: 'close' }, body: /^{"error":"failed to read the HTTP request: \w/ })
  }
  t.same(ids(await talk(infer('a', ...many(998)) + infer('b', CLOSE))), ['a', 'b'])
  await until(() => memory().used_bytes === 0)
})

t.test('repeated headers are read as one list', async (t) => {
  const length = `Inference-Header-Content-Length: ${json('a').length}`
  const codings = ['Accept-Encoding: gzip;q=0.1', 'accept-encoding: deflate', 'ACCEPT-ENCODING: br']
  t.match(await talk(infer('a', length, length) + infer('a', ...codings, CLOSE)), [
    { status: 400, body: /must be a number of bytes/ },
    { status: 200, headers: { 'Content-Encoding': 'deflate' } },
  ])
})

t.test('nothing that a client sends can become a header of the response', async (t) => {
  const [response] = await talk(get('/v2/models/a%0d%0aSet-Cookie:%20b', CLOSE))
  t.same(Object.keys(response.headers), ['Content-Type', 'Content-Length', 'Date', 'Connection'])
})

t.test('after an early answer the rest of the body is dropped, not read as a request', async (t) => {
  const socket = connect()
  socket.write(postHead('echo/nowhere', `Content-Length: ${LAST.length}`))
  await once(socket, 'readable')
  socket.write(LAST + infer('a', CLOSE))
  t.same(statuses(await responsesOn(socket)), [404, 200])
  const malformed = connect()
  malformed.write(postHead('echo/nowhere', 'Transfer-Encoding: chunked'))
  await once(malformed, 'readable')
  malformed.write(`zz\r\n${LAST}`)
  t.same(statuses(await responsesOn(malformed)), [404])
})

t.test('a client that stops sending gets what was written, and a 400 for half a request', async (t) => {
  const endWith = async (text) => statuses(await responsesOn(connect().end(text)))
  t.same(await endWith(''), [])
  t.same(await endWith(get('/v2')), [200])
  t.same(await endWith(get('/v2') + get('/v2').slice(0, -3)), [200, 400])
  t.same(await endWith(infer('a').slice(0, -1)), [400])
  await until(() => memory().used_bytes === 0)
})

t.test('a client that closes its sending half is answered, however late', async (t) => {
  const request = post('late/generate', '{"id":"late","X":1}')
  const [prompt, old, hesitant] = [connect().end(request), connect().end(request.replace('1.1', '1.0')), connect()]
  hesitant.write(request)
  await until(() => memory().requests === 3)
  hesitant.end()
  await Promise.all([once(prompt, 'readable'), once(hesitant, 'readable')])
  late.open()
  for (const socket of [prompt, hesitant]) {
    const responses = await responsesOn(socket)
    t.match(responses.pop(), { status: 200, body: /"id":"late"/ })
    t.same(new Set(statuses(responses)), new Set([100]), 'after probes that showed it to be there')
  }
  t.same(statuses(await responsesOn(old)), [200])
  const stream = (await responsesOn(connect().end(post('counter/generate_stream', '{"X":3}')))).at(-1)
  t.equal(stream.body.match(/^data: /gm).length, 3)
})

t.test('a whole URL as the target names the path and the host', async (t) => {
  t.same(statuses(await talk(get('http://test/v2?a=b') + get('http://example.com/v2') + LAST)), [200, 403, 200])
})

t.test('a body that could never fit is refused by its head, and is not asked for', async (t) => {
  const fields = ['Expect: 100-continue', 'Inference-Header-Content-Length: 9', `Content-Length: ${BUDGET_BYTES}`]
  const responses = await responsesOn(connect().end(postHead('echo/infer', ...fields)))
  t.match(responses, { length: 1, 0: { status: 400, headers: { Connection: 'close' }, body: /--memory-budget/ } })
  t.notOk(responses[0].headers['Retry-After'])
})

t.test('pipelined requests are answered in order, and only so many are read ahead', async (t) => {
  const names = Array.from({ length: 400 }, (_, index) => String(index))
  const count = countRuns()
  const socket = connect()
  socket.write(post('gated/generate', '{"id":"first","X":1}'))
  socket.write(names.map((name) => infer(name, PAD)).join('') + infer('last', CLOSE))
  await until(() => count() >= 127)
  await talk(infer('beside', CLOSE))
  t.ok(count() <= 128 + IN_ONE_READ, `${count()} have run`)
  held.open()
  t.same(ids(await responsesOn(socket)), ['first', ...names, 'last'])
})

t.test('a client that pipelines and does not read is not read either', async (t) => {
  const socket = connect()
  socket.write(large(24 << 20), 'latin1')
  await once(socket, 'readable')
  const count = countRuns()
  socket.write(infer('behind', PAD).repeat(100) + LAST)
  await until(() => count() > 0)
  await talk(infer('beside', CLOSE))
  t.ok(count() <= 1 + IN_ONE_READ, `${count()} have run`)
  t.same(statuses(await responsesOn(socket)), Array(102).fill(200))
})

t.test('a head has a minute, however it trickles, and an idle connection an hour', async (t) => {
  mock.timers.enable({ apis: ['setInterval'] })
  t.teardown(() => mock.timers.reset())
  const pass = (seconds) => Array.from({ length: seconds }, () => mock.timers.tick(1000))
  const settle = () => talk(LAST)
  const [silent, slow, idle] = [connect(), connect(), connect()]
  slow.write(get('/v2'))
  idle.write(get('/v2'))
  await Promise.all([once(slow, 'readable'), once(idle, 'readable')])
  slow.write('GET /v2 HTTP/1.1\r\n')
  await settle()
  pass(55)
  slow.write('Host: test\r\n')
  await settle()
  t.equal(silent.bytesRead, 0)
  pass(10)
  t.same(statuses(await responsesOn(silent)), [408])
  t.same(statuses(await responsesOn(slow)), [200, 408])
  pass(3500)
  idle.write(get('/v2/models/nothing'))
  await settle()
  pass(3610)
  t.same(statuses(await responsesOn(idle)), [200, 404])
})

t.test('a connection works the same on TLS', async (t) => {
  const secret = { ciphers: 'PSK+HIGH', maxVersion: 'TLSv1.2' }
  const psk = Buffer.alloc(16, 1)
  const context = { service: runtime, options: { ...FRONT_OPTIONS, maxInputBytes: BUDGET_BYTES, log: recordingLog() } }
  const server = createTlsServer({ ...secret, pskCallback: () => psk }, serveSockets(context, new Map()))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.teardown(() => server.close())
  const client = { pskCallback: () => ({ psk, identity: 'test' }), checkServerIdentity: () => undefined }
  const socket = connectTls({ ...secret, ...client, host: '127.0.0.1', port: server.address().port })

  const first = large(1 << 20)
  socket.write(first + get('/v2', PAD).repeat(300) + post('counter/generate_stream', '{"X":2}') + LAST, 'latin1')
  const responses = await responsesOn(socket)
  t.same(statuses(responses), Array(303).fill(200))
  t.ok(responses[0].body.endsWith(first.slice(-(1 << 20))))
  await until(() => memory().used_bytes === 0)
})

t.test('every method that Node knows is told by its name', async (t) => {
  const methods = METHODS.filter((method) => !['GET', 'HEAD', 'CONNECT'].includes(method))
  const socket = await connect()
  socket.write(methods.map((method) => head(`${method} /v2 HTTP/1.1`, 'Host: test')).join('') + LAST)
  const text = String(Buffer.concat(await socket.toArray()))
  t.same(text.match(/(?<=takes GET, not )[A-Z_-]+/g), methods)
})
