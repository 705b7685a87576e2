// gRPC on HTTP/2: headers, framing, compressed requests, deadlines and the life of a connection.
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { connect as connectHttp2, constants } from 'node:http2'
import { connect } from 'node:net'
import { connect as connectTls, createServer as createTlsServer } from 'node:tls'
import { deflateSync, gzipSync } from 'node:zlib'
import { encodeFrame, grpcSchema, toCompressedFrame } from '@consort/protocol'
import { Client, compressionAlgorithms, credentials } from '@grpc/grpc-js'
import t from 'tap'
import { gate, javascript, until } from '../../runtime/test/support.ts'
import { headersToForward } from '../dist/grpc/forwarding.js'
import { createGrpcServer } from '../dist/grpc/server.js'
import { ask, MODELS, openGrpc, serveGrpc } from './grpc-support.ts'
import { BUDGET_BYTES, echo, FRONT_OPTIONS } from './support.ts'

const REQUEST = grpcSchema().lookupType('inference.ModelInferRequest')
const RESPONSE = grpcSchema().lookupType('inference.ModelInferResponse')
const INFER = '/inference.GRPCInferenceService/ModelInfer'
const GZIP = { 'grpc-encoding': 'gzip' }

const encode = (fields) => encodeFrame(REQUEST, fields).subarray(5)
const gzipped = (bytes) => toCompressedFrame(gzipSync(bytes, { level: 1 }))
const echoOf = (bytes) => ({
  model_name: 'echo',
  inputs: [{ name: 'UINT8', datatype: 'UINT8', shape: [bytes.length] }],
  raw_input_contents: [bytes],
})

const held = gate(t)
const server = await serveGrpc(t, { ...MODELS, echo, held: javascript(held.source) })
const { address, session, open, call, stream, memory, runtime, front } = server
t.afterEach(() => until(() => memory().used_bytes === 0))

/** The first headers of the answer, and whether they are all of it. */
async function answerTo(headers, through = session) {
  const request = through.request({ ':method': 'POST', ':path': INFER, 'content-type': 'application/grpc', ...headers })
  const [answer, flags] = await once(request.end(), 'response')
  return { ...answer, isAlone: (flags & constants.NGHTTP2_FLAG_END_STREAM) !== 0 }
}

t.test('what is not a call of ours is refused in one set of headers', async (t) => {
  t.match(await answerTo({ 'content-type': 'application/json' }), { ':status': 415, isAlone: true })
  t.match(await answerTo({ 'content-type': undefined }), { ':status': 415 })
  t.match(await answerTo({ ':method': 'PUT' }), { ':status': 405, allow: 'POST' })
  t.match(await answerTo({ ':method': 'HEAD' }), { ':status': 405 })
  t.match(await answerTo({ ':path': '/a%/b', 'content-type': 'application/grpc+proto' }), {
    ':status': 200,
    'content-type': 'application/grpc',
    'grpc-status': '12',
    'grpc-message': /method%20\/a%25\/b$/,
    'grpc-accept-encoding': 'identity,gzip,deflate',
    isAlone: true,
  })
})

t.test("gRPC's own client compresses its requests, and reads answers and errors", async (t) => {
  const bytes = Buffer.alloc(200_000, 'a pattern of odd length')
  for (const coding of [compressionAlgorithms.gzip, compressionAlgorithms.deflate]) {
    const options = { 'grpc.default_compression_algorithm': coding, 'grpc.enable_http_proxy': 0 }
    const client = new Client(address, credentials.createInsecure(), options)
    t.teardown(() => client.close())
    const decode = (message) => RESPONSE.decode(message)
    const infer = (fields) =>
      new Promise((resolve) => client.makeUnaryRequest(INFER, encode, decode, fields, (e, ok) => resolve(e ?? ok)))
    t.ok((await infer(echoOf(bytes))).raw_output_contents[0].equals(bytes))
    t.match(await infer(ask('100% é\n😀', 1)), { code: 5, details: /'100% é\n😀'/ })
  }
})

t.test('messages keep their order, compressed or not, and however they are cut', async (t) => {
  const { stream: wire, frame, status, lines } = stream({ 'grpc-encoding': 'deflate' })
  const values = [1, 2, 3, 4, 5, 6]
  const deflated = (fields) => toCompressedFrame(deflateSync(encode(fields)))
  const bytes = Buffer.concat(values.map((x) => (x % 3 ? deflated : frame)(ask('add', x))))
  for (let at = 0; at < 8; at++) await new Promise((resolve) => wire.write(bytes.subarray(at, at + 1), resolve))
  wire.end(bytes.subarray(8))
  t.equal(await status, 'OK')
  t.same(
    lines(),
    values.map((x) => `add${x} ${x + 1} final`),
  )
})

t.test('a message that cannot be read ends its call', async (t) => {
  const message = encode(ask('add', 1))
  t.match(await call('ModelInfer', gzipped(message)), /^UNIMPLEMENTED .*grpc-encoding is ''/)
  t.match(await call('ModelInfer', gzipped(message), { 'grpc-encoding': 'br' }), /^UNIMPLEMENTED .*'br'.*gzip/)
  t.match(await call('ModelInfer', toCompressedFrame(message), GZIP), /^INTERNAL .*not valid gzip/)
  const truncated = toCompressedFrame(gzipSync(message).subarray(0, 20))
  t.match(await call('ModelInfer', truncated, GZIP), /^INTERNAL .*not valid gzip/)
  const oneAndABit = Buffer.concat([encodeFrame(REQUEST, ask('add', 1)), Buffer.of(0, 0)])
  t.match(await call('ModelInfer', oneAndABit), /^INVALID_ARGUMENT .*middle of a message/)
})

t.test('a message is limited and counted, also as it is inflated', async (t) => {
  const tooLarge = RegExp(`^RESOURCE_EXHAUSTED .*${BUDGET_BYTES / 2} bytes`)
  const announced = open('ModelInfer')
  const header = Buffer.alloc(5)
  header.writeUInt32BE(BUDGET_BYTES / 2 + 1, 1)
  announced.stream.write(header)
  t.match(await announced.status, tooLarge, 'as soon as its header is read')
  const member = gzipSync(Buffer.alloc(BUDGET_BYTES / 16))
  t.match(await call('ModelInfer', toCompressedFrame(Buffer.concat(Array(16).fill(member))), GZIP), tooLarge)

  runtime.memory.charge(BUDGET_BYTES / 2)
  t.match(await call('ServerLive', gzipped(Buffer.alloc(1 << 20)), GZIP), /^UNAVAILABLE .*--memory-budget/)
  t.match(await call('ServerLive', gzipped(Buffer.alloc(0)), GZIP), { live: true })
  runtime.memory.refund(BUDGET_BYTES / 2)
})

t.test('a deadline may have any unit', async (t) => {
  for (const timeout of ['0H', '0M', '0S', '5m', '5000u', '5000000n']) {
    t.match(await stream({ 'grpc-timeout': timeout }).status, /^DEADLINE_EXCEEDED/, timeout)
  }
  for (const timeout of ['1H', '1M', '60S', '60000m', '60000000u', '99999999H']) {
    t.match(await call('ModelInfer', ask('add', 1), { 'grpc-timeout': timeout }), { id: 'add1' }, timeout)
  }
  t.match(await call('ServerLive', {}, { 'grpc-timeout': 'soon' }), /^INTERNAL .*grpc-timeout.*'soon'/)
})

t.test('long metadata and names get short answers', async (t) => {
  const compressing = await openGrpc(t, runtime, { compressionLevel: 1 })
  const accepted = { 'grpc-accept-encoding': `br${' '.repeat(50_000)}x, gzip` }
  t.ok((await compressing.call('ModelInfer', echoOf(Buffer.alloc(100_000)), accepted)).wireBytes < 1000)
  for (const [answer, code] of [
    [await call('ServerLive', {}, { 'grpc-timeout': `${'1'.repeat(50_000)}S` }), /^INTERNAL/],
    [await call('Check', { service: ` /${'a'.repeat(9e6)}` }), /^NOT_FOUND/],
  ]) {
    t.match(answer, code)
    t.ok(answer.length < 3000)
  }
})

t.test('a deadline stops the work of a client that is not reading', async (t) => {
  const { send, status, stream: wire } = stream({ 'grpc-timeout': '500m' }, { paused: true })
  send(ask('count', Infinity, { parameters: { width: { int64_param: 100_000 } } }))
  await once(wire, 'response')
  await until(() => memory().requests === 0)
  wire.resume()
  t.match(await status, /^DEADLINE_EXCEEDED/)
})

t.test('a reset with any code, or a lost connection, ends the requests', async (t) => {
  const other = await openGrpc(t, runtime)
  const { NGHTTP2_NO_ERROR, NGHTTP2_INTERNAL_ERROR } = constants
  for (const leave of [
    (wire) => wire.close(NGHTTP2_NO_ERROR),
    (wire) => wire.close(NGHTTP2_INTERNAL_ERROR),
    () => other.session.destroy(),
  ]) {
    const { send, has, stream: wire } = other.stream()
    send(ask('count', Infinity))
    await has(1)
    leave(wire)
    await t.resolves(until(() => memory().requests === 0))
  }
  t.same(
    other.log.filter(({ level }) => level !== 'debug'),
    [],
  )
})

t.test('a connection that is not HTTP/2 is closed, and the others go on', async (t) => {
  const socket = connect(front.addresses[0].port, '127.0.0.1').on('error', () => {})
  socket.resume().write('GET / HTTP/1.1\r\nhost: localhost\r\n\r\n')
  await new Promise((resolve) => socket.on('close', resolve))
  t.match(await call('ServerLive'), { live: true })
})

t.test('an old connection finishes its calls, for as long as its grace lasts', async (t) => {
  const patient = await openGrpc(t, runtime, { maxConnectionAgeMs: 600 })
  const slow = patient.call('ModelInfer', ask('held', 1))
  const strict = await openGrpc(t, runtime, { maxConnectionAgeMs: 600, maxConnectionAgeGraceMs: 10 })
  t.equal(await strict.stream().status, 'reset')
  await until(() => patient.session.closed)
  held.open()
  t.match(await slow, { id: 'held1' })
})

t.test("the protocol's headers are not forwarded, and binary values are padded base64", async (t) => {
  const headers = { ':path': INFER, te: 'trailers', 'grpc-timeout': '1S', user: 'a, b', 'key-bin': 'AQ, AgM=' }
  t.same(headersToForward({ context: { options: { forwardsHeader: () => true } }, headers }), [
    ['user', 'a, b'],
    ['key-bin', 'AQ=='],
    ['key-bin', 'AgM='],
  ])
})

t.test('a connection may be TLS', async (t) => {
  const psk = randomBytes(32)
  const tls = { ciphers: 'PSK+HIGH', ALPNProtocols: ['h2'], checkServerIdentity: () => undefined }
  const { accept } = createGrpcServer(FRONT_OPTIONS, (wire) => wire.respond({ 'grpc-status': 0 }, { endStream: true }))
  const listener = createTlsServer({ ...tls, pskCallback: () => psk }, accept).listen(0, '127.0.0.1')
  await once(listener, 'listening')
  const { port } = listener.address()
  const createConnection = () => connectTls(port, '127.0.0.1', { ...tls, pskCallback: () => ({ psk, identity: 'a' }) })
  const secure = connectHttp2(`https://127.0.0.1:${port}`, { createConnection })
  t.teardown(() => (secure.destroy(), listener.close()))
  t.match(await answerTo({}, secure), { 'grpc-status': '0' })
})
