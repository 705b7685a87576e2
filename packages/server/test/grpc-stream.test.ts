// ModelStreamInfer.
import { setTimeout as sleep } from 'node:timers/promises'
import t from 'tap'
import { gate, python, javascript, until } from '../../runtime/test/support.ts'
import { ask, EMPTY_FINAL, MODELS, openGrpc, serveGrpc } from './grpc-support.ts'
import { BUDGET_BYTES } from './support.ts'

const wide = (width) => ({ parameters: { width: { int64_param: width } } })
const FAIL = { parameters: { fail: { bool_param: true } } }

/** Sends an error that does not end its stream, and then X. */
const stumbles = python(
  `import triton_python_backend_utils as pb
class TritonPythonModel:
    def execute(self, requests):
        for request in requests:
            sender = request.get_response_sender()
            sender.send(pb.InferenceResponse(error=pb.TritonError("not this one", pb.TritonError.NOT_FOUND)))
            y = pb.Tensor("Y", pb.get_input_tensor_by_name(request, "X").as_numpy())
            sender.send(pb.InferenceResponse([y]), pb.TRITONSERVER_RESPONSE_COMPLETE_FINAL)`,
  { decoupled: true },
)

const held = gate(t)
const { stream, call, memory, runtime } = await serveGrpc(t, { ...MODELS, stumbles, held: javascript(held.source) })
/** Gives the server the turns in which it would have read or made more. */
const settle = async () => {
  for (let turn = 0; turn < 20; turn++) await call('ModelInfer', ask('add', 0))
}

t.test('ordinary responses keep their order, and decoupled ones overtake them', async (t) => {
  const { send, has, lines, status, stream: wire } = stream()
  send(ask('held', 1), ask('missing', 2), ask('add', 3), ask('count', 2, { parameters: EMPTY_FINAL }))
  wire.end()
  await Promise.all([has(3), held.holds(1), settle()])
  t.same(lines(), ['count2 1', 'count2 2', 'count2 final'])
  held.release()
  t.equal(await status, 'OK')
  t.match(lines().slice(3), ['held1 1 final', /^missing2 error: .* refused$/, 'add3 4 final'])
})

t.test('a flags-only final is sent only on request', async (t) => {
  const { send, messages, status, stream: wire } = stream()
  send(ask('count', 0, { id: 'silent' }), ask('count', 0, { parameters: EMPTY_FINAL }))
  wire.end()
  t.equal(await status, 'OK')
  t.equal(messages.length, 1)
  t.match(messages[0].infer_response, { id: 'count0', model_name: 'count', model_version: '1', outputs: { length: 0 } })
})

t.test('errors travel in messages, and the stream stays open', async (t) => {
  const { send, has, lines, stream: wire } = stream()
  send(ask('count', 1, FAIL))
  await has(2)
  wire.write(Buffer.of(0, 0, 0, 0, 2, 10, 9))
  send(ask('add', 1, { inputs: [] }), ask('add', 2))
  await has(5)
  t.match(lines(), [
    'count1 1',
    /^count1 error: .*told to fail final$/,
    /malformed.* refused$/,
    /^add1 error: .* refused$/,
    'add2 3 final',
  ])
})

t.test("an error response is not its request's last, unless triton_grpc_error is set", async (t) => {
  const [lenient, strict] = [stream(), stream({ triton_grpc_error: 'true' })]
  for (const { stream: wire, frame } of [lenient, strict]) wire.end(frame(ask('stumbles', 1)))
  t.match(await Promise.all([lenient.status, strict.status]), ['OK', /^NOT_FOUND .*not this one/])
  t.match(lenient.lines(), [/^stumbles1 error: .*not this one$/, 'stumbles1 1 final'])
  t.same(strict.lines(), [])
})

t.test('with triton_grpc_error, only a request that has started ends the stream, and cancels the others', async (t) => {
  const { send, lines, status } = stream({ triton_grpc_error: 'true' })
  send(ask('add', 1, { inputs: [] }), ask('count', Infinity), ask('count', 1, FAIL))
  t.match(await status, /^INTERNAL .*told to fail$/)
  t.match(
    lines().filter((line) => !line.startsWith('countInfinity')),
    [/^add1 error: .* refused$/, 'count1 1'],
  )
  await until(() => memory().used_bytes === 0)
})

t.test('a cancellation or a deadline ends every request', async (t) => {
  const cancelled = stream({}, { paused: true })
  cancelled.send(ask('count', Infinity), ask('count', Infinity, wide(1000)), ask('add', 1))
  await until(() => memory().requests >= 2)
  cancelled.cancel()
  const late = stream({ 'grpc-timeout': '100m' })
  late.send(ask('count', Infinity))
  t.match(await late.status, /^DEADLINE_EXCEEDED/)
  await until(() => memory().used_bytes === 0)
})

t.test('a client that stops reading pauses its producer, and loses nothing', async (t) => {
  const { send, messages, status, stream: wire } = stream({}, { paused: true })
  send(ask('count', 2000, wide(2048)))
  wire.end()
  await until(() => memory().arena_blocks > 1)
  await settle()
  t.ok(memory().used_bytes < 2 << 20, 'of 16 MB')
  t.equal(memory().requests, 1)
  wire.resume()
  t.equal(await status, 'OK')
  t.equal(messages.length, 2000)
  t.ok(messages.every((message, at) => message.infer_response.raw_output_contents[0].readFloatLE(8188) === at + 1))
})

t.test('the stall limit drops a reader that has stopped, and not one that is slow', async (t) => {
  const stallTimeoutMs = 2000
  const { stream, log, session } = await openGrpc(t, runtime, { stallTimeoutMs })
  let pings = 0
  session.on('ping', () => pings++)
  const [stopped, slow] = [stream({}, { paused: true }), stream({}, { paused: true })]
  stopped.send(ask('count', Infinity))
  // The slow one is inside this one message for longer than the limit.
  slow.send(ask('count', 1, wide(4 << 20)))
  slow.stream.end()
  let readBytes = 0
  slow.stream.on('data', (chunk) => (readBytes += chunk.length))
  for (let slice = 1; slice <= 50; slice++) {
    await until(() => (slow.stream.read(), readBytes >= slice * 256 * 1024))
    await sleep(stallTimeoutMs / 40)
  }
  slow.stream.resume()
  t.equal(await slow.status, 'OK')
  t.same(slow.lines(), ['count1 1'])
  await until(() => log.length > 0)
  t.ok(pings > 0, 'it was first asked for a sign of progress')
  t.match(log, { length: 1, 0: { message: /stalled/ } })
  await until(() => memory().used_bytes === 0)
})

t.test('a message that the budget has no room for ends the stream, after the answers that are due', async (t) => {
  const { send, lines, status } = stream()
  send(ask('held', 1))
  await held.holds(1)
  runtime.memory.charge(BUDGET_BYTES / 2)
  send(ask('add', 1, { raw_input_contents: [Buffer.alloc(1 << 20)] }))
  for (let turn = 0; turn < 50; turn++) await call('ServerLive')
  held.release()
  t.match(await status, /^UNAVAILABLE .*--memory-budget/)
  t.same(lines(), ['held1 1 final'])
  runtime.memory.refund(BUDGET_BYTES / 2)
})

t.test('a full stream is not read until it has room', async (t) => {
  const { send, lines, status, stream: wire } = stream()
  await until(() => memory().requests === 0)
  const values = Array.from({ length: 1500 }, (_, index) => index)
  send(...values.map((x) => ask('held', x)))
  wire.end()
  await until(() => memory().requests >= 1024)
  await settle()
  await call('ServerLive')
  t.equal(memory().requests, 1024)
  held.open()
  t.equal(await status, 'OK')
  t.same(
    lines(),
    values.map((x) => `held${x} ${x} final`),
  )
})
