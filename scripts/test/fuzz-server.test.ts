// The fuzzer's mutants, and worse, against a live server. Its support checks at the end that no byte is live.
import assert from 'node:assert'
import { connect } from 'node:net'
import { gzipSync } from 'node:zlib'
import t from 'tap'
import { toCompressedFrame } from '../../packages/protocol/dist/index.js'
import { addGraph, onnx, row, until, values } from '../../packages/runtime/test/support.ts'
import { ask, openGrpc } from '../../packages/server/test/grpc-support.ts'
import { echo, serveHttp } from '../../packages/server/test/support.ts'
import { oneOf, seeded } from '../chance.ts'
import { mutate } from '../fuzz/mutate.ts'
import { chunksOf } from '../fuzz/surroundings.ts'
import { bytes } from '../fuzz/target.ts'
import { grpcInfer, grpcOthers } from '../fuzz/targets/grpc.ts'
import { generate, infer, splitBody } from '../fuzz/targets/http.ts'

const ROUNDS = Number(process.env.FUZZ_ROUNDS ?? 25)
/** As for a tensor in shared memory, which is off here. */
const UNSUPPORTED = 501
const pick = seeded(Number(process.env.FUZZ_SEED ?? 1))
const mutantOf = (target) => mutate(target, oneOf(pick, target.seeds), oneOf(pick, target.seeds), pick)
const damaged = (input) => mutate({ form: 'bytes' }, input, input, pick)

const http = await serveHttp(t, { echo, add: onnx(addGraph()) })
const grpc = await openGrpc(t, http.runtime)

/** Says all it has to say, and gives what the server says before it hangs up, or until `isOver`. */
async function exchange(port, sent, isOver = () => false) {
  const socket = connect(port, '127.0.0.1')
    .setNoDelay()
    .on('error', () => {})
  const heard = []
  socket.on('data', (chunk) => heard.push(chunk))
  for (const chunk of chunksOf(sent)) await new Promise((resolve) => socket.write(chunk, resolve))
  socket.end()
  await until(() => socket.closed || isOver(heard))
  socket.destroy()
  return Buffer.concat(heard).toString('latin1')
}

async function checkHealth(round) {
  assert.deepStrictEqual(values(await http.client.infer('add', { X: { datatype: 'FP32', ...row(round) } })), [
    round + 1,
  ])
  assert.equal((await grpc.call('ModelInfer', ask('add', round))).raw_output_contents[0].readFloatLE(), round + 1)
}

t.test('HTTP', async (t) => {
  const statuses = new Set()
  for (let round = 0; round < ROUNDS; round++) {
    const [route, target] = oneOf(pick, [
      ['infer', infer],
      ['infer', infer],
      ['infer_stream', infer],
      ['generate', generate],
    ])
    const { body, jsonLength } = splitBody(mutantOf(target))
    const headers = jsonLength === undefined ? {} : { 'inference-header-content-length': jsonLength }
    const path = `/v2/models/echo/${route}`
    statuses.add((await http.call(path, chunksOf(body), headers)).status)
    statuses.add((await http.call(path, damaged(gzipSync(body)), { ...headers, 'content-encoding': 'gzip' })).status)

    const framing = pick(2)
      ? [`Content-Length: ${body.length}\r\n\r\n`, body]
      : [`Transfer-Encoding: chunked\r\n\r\n${body.length.toString(16)}\r\n`, body, '\r\n0\r\n\r\n']
    const head = bytes(`POST ${path} HTTP/1.1\r\nHost: 127.0.0.1\r\nExpect: 100-continue\r\n`, framing[0])
    const answer = await exchange(http.port, bytes(head, ...framing.slice(1), damaged(head), ...framing.slice(1)))
    assert.doesNotMatch(answer, /HTTP\/1.1 50[03]/)
    await checkHealth(round)
  }
  t.ok(statuses.has(200) && statuses.has(400))
  t.same(
    [...statuses].filter((status) => status >= 500 && status !== UNSUPPORTED),
    [],
  )
})

t.test('gRPC', async (t) => {
  const framed = (message) => toCompressedFrame(message).fill(0, 0, 1)
  const statuses = new Set()
  const send = async (method, sent, headers = {}) => {
    const { stream, status } = grpc.open(method, headers)
    for (const chunk of chunksOf(sent)) stream.write(chunk)
    stream.end()
    return (await status).split(' ')[0]
  }
  const opening = bytes('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n', Buffer.from('000000040000000000', 'hex'))
  for (let round = 0; round < ROUNDS; round++) {
    const good = framed(oneOf(pick, grpcInfer.seeds))
    statuses.add(await send('ModelInfer', framed(mutantOf(grpcInfer))))
    statuses.add(await send('ModelStreamInfer', bytes(good, framed(mutantOf(grpcInfer)), damaged(good), good)))
    const method = oneOf(pick, [
      'ModelMetadata',
      'ModelConfig',
      'ModelStatistics',
      'ModelReady',
      'RepositoryIndex',
      'Check',
    ])
    statuses.add(await send(method, framed(mutantOf(grpcOthers))))
    // As gRPC has it, a message that cannot be inflated is INTERNAL.
    await send('ModelInfer', toCompressedFrame(damaged(gzipSync(good.subarray(5)))), { 'grpc-encoding': 'gzip' })
    // An HTTP/2 frame of any type and flags. After some, Node says GOAWAY but leaves the hanging up to a time limit.
    const frame = Buffer.of(0, 0, good.length % 256, pick(10), pick(64), 0, 0, 0, pick(3))
    await exchange(
      grpc.front.addresses[0].port,
      bytes(pick(8) ? opening : damaged(opening), frame, good),
      (heard) => heard.length > 0,
    )
    await checkHealth(round)
  }
  t.ok(statuses.has('OK') && statuses.has('INVALID_ARGUMENT'))
  t.same(
    [...statuses].filter((status) => ['INTERNAL', 'UNKNOWN', 'reset'].includes(status)),
    [],
  )
})

t.test('nothing was taken for a bug of the server', async (t) => {
  t.same(
    [...http.log, ...grpc.log].filter(({ level }) => level === 'error'),
    [],
  )
})
