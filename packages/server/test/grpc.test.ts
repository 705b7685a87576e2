// Calls with one request, and the port as a whole.
import { once } from 'node:events'
import { connect } from 'node:net'
import { grpcSchema } from '@consort/protocol'
import t from 'tap'
import { ensemble, gate, javascript, onnx, pipe, until } from '../../runtime/test/support.ts'
import { ask, MODELS, openGrpc, serveGrpc } from './grpc-support.ts'
import { BUDGET_BYTES, echo } from './support.ts'

const input = (datatype, contents, more = {}) => ({ name: datatype, datatype, shape: [1], contents, ...more })
const echoBytes = (byteLength) => ({
  model_name: 'echo',
  inputs: [input('UINT8', null, { shape: [byteLength] })],
  raw_input_contents: [Buffer.alloc(byteLength, 'a pattern of odd length')],
})

t.test('one server', async (t) => {
  const held = gate(t)
  const models = { ...MODELS, echo, held: javascript(held.source), e: ensemble(pipe('add')), broken: onnx('?') }
  const { call, open, memory, runtime } = await serveGrpc(t, models)

  await t.test('a bad request gets an error that names the field', async (t) => {
    const one = input('INT8', { int_contents: [1] })
    const shared = { shared_memory_region: { string_param: 'r' }, shared_memory_byte_size: { int64_param: 1 } }
    const cases = [
      [{ inputs: [input('INT8', { int_contents: [128] })] }, /input 'INT8' is INT8, which cannot hold element 0/],
      [{ inputs: [input('INT8', { int_contents: [1, 2] })] }, /int_contents of input 'INT8' has 2 elements/],
      [{ inputs: [input('INT8', { uint_contents: [1] })] }, /go in int_contents, not in uint_contents/],
      [{ inputs: [input('FP16', null)] }, /use raw_input_contents/],
      [{ inputs: [input('INT9', null)] }, /datatype of input 'INT9'/],
      [{ inputs: [{ ...one, shape: [-1] }] }, /shape\[0\] of input 'INT8'/],
      [{ inputs: [one], raw_input_contents: [Buffer.of(1)] }, /must not have contents/],
      [{ inputs: [input('INT8', null)], raw_input_contents: [Buffer.of(1), Buffer.of(1)] }, /2 entries for 1 inputs/],
      [{ inputs: [input('INT16', null)], raw_input_contents: [Buffer.of(1)] }, /INT16/],
      [{ inputs: [one], parameters: { priority: { string_param: '1' } } }, /parameter 'priority'/],
      [{ inputs: [one], parameters: { mine: {} } }, /parameter 'mine' is missing/],
      [{ inputs: [one], parameters: { triton_x: { bool_param: true } } }, /reserved name/],
      [
        { inputs: [one], outputs: [{ name: 'INT8_OUT', parameters: { classification: { int64_param: -1 } } }] },
        /classif/,
      ],
    ]
    for (const [fields, message] of cases) {
      t.match(
        await call('ModelInfer', { model_name: 'echo', ...fields }),
        RegExp(`^INVALID_ARGUMENT .*${message.source}`),
      )
    }
    const inputs = [{ ...input('INT8', null), parameters: shared }]
    t.match(await call('ModelInfer', { model_name: 'echo', inputs }), /^UNIMPLEMENTED .*shared memory/)
    t.match(await call('ModelInfer', ask('add', 1, { model_version: 'x' })), /^INVALID_ARGUMENT .*version 'x'/)
    t.match(await call('ModelInfer', ask('é'.repeat(50_000), 1)), /^NOT_FOUND .{100,2400}$/)
  })

  await t.test('so does one that is not a single whole message', async (t) => {
    const empty = Buffer.alloc(5)
    t.match(await call('ModelInfer', Buffer.of(0, 0, 0, 0, 2, 10, 9)), /^INVALID_ARGUMENT .*is malformed/)
    t.match(await call('ModelInfer', Buffer.of(0, 0, 0, 0, 2, 10)), /^INVALID_ARGUMENT .*middle of a message/)
    t.match(await call('ServerLive', Buffer.alloc(0)), /^INVALID_ARGUMENT .*got none/)
    t.match(await call('ServerLive', Buffer.concat([empty, empty])), /^INVALID_ARGUMENT .*got a second/)
    const manyInputs = Buffer.concat([Buffer.of(0, 0, 0x40, 0, 0), Buffer.alloc(4 << 20, Buffer.of(0x2a, 0))])
    t.match(await call('ModelInfer', manyInputs), /^INVALID_ARGUMENT .*too many values/)
  })

  await t.test('a sequence id in the signed field is read as unsigned', async (t) => {
    const { parameters } = await call('ModelInfer', ask('e', 1, { parameters: { sequence_id: { int64_param: -1 } } }))
    t.equal(parameters.sequence_id.uint64_param.toBigInt(), 2n ** 64n - 1n)
  })

  await t.test('every method of the service has an answer of its own', async (t) => {
    for (const { name } of grpcSchema().lookupService('GRPCInferenceService').methodsArray) {
      t.notMatch(String(await call(name)), /does not implement the method/, name)
    }
  })

  await t.test('a model that failed to load is not ready, and nor is the server', async (t) => {
    t.match(await call('ModelReady', { name: 'broken' }), { ready: false })
    t.match(await call('ServerReady'), { ready: false })
    t.match(await call('Check'), { status: 2 })
    t.match(await call('Check', { service: 'other' }), /^NOT_FOUND/)
  })

  await t.test('a cancellation or a deadline drops a queued request', async (t) => {
    const first = call('ModelInfer', ask('held', 1))
    await held.holds(1)
    const second = open('ModelInfer')
    second.stream.end(second.frame(ask('held', 2)))
    await until(() => memory().requests === 2)
    second.cancel()
    t.match(await call('ModelInfer', ask('held', 3), { 'grpc-timeout': '50m' }), /^DEADLINE_EXCEEDED/)
    await until(() => memory().requests === 1)
    held.open()
    t.match(await first, { id: 'held1' })
    t.same(held.batches, [[1]])
  })

  await t.test('a message counts against the budget as it arrives', async (t) => {
    const partial = open('ModelInfer')
    partial.stream.write(partial.frame(echoBytes(4 << 20)).subarray(0, 2 << 20))
    await until(() => memory().used_bytes > 1 << 20)
    partial.cancel()
    await until(() => memory().used_bytes === 0)

    runtime.memory.charge(BUDGET_BYTES / 2)
    t.match(await call('ModelInfer', echoBytes(1 << 20)), /^UNAVAILABLE .*--memory-budget/)
    t.match(await call('ServerLive'), { live: true }, 'probes are still answered')
    runtime.memory.refund(BUDGET_BYTES / 2)
  })

  await t.test('responses are compressed if the server is set to and the client accepts it', async (t) => {
    const compressing = await openGrpc(t, runtime, { compressionLevel: 1 })
    const request = echoBytes(300_000)
    const accepts = { 'grpc-accept-encoding': 'identity, gzip' }
    for (const [caller, headers, isSmall] of [
      [compressing.call, accepts, true],
      [compressing.call, {}, false],
      [call, accepts, false],
    ]) {
      const { wireBytes, raw_output_contents } = await caller('ModelInfer', request, headers)
      t.equal(wireBytes < 10_000, isSmall)
      t.ok(raw_output_contents[0].equals(request.raw_input_contents[0]))
    }
  })

  await t.test('a client that stops sending or reading is dropped, and its connection stays', async (t) => {
    const { open, session, log } = await openGrpc(t, runtime, { stallTimeoutMs: 200 })
    const [idle, silent, partial] = [open('ModelStreamInfer'), open('ModelInfer'), open('ModelStreamInfer')]
    partial.stream.write(Buffer.of(0, 0, 0, 0, 9, 1))
    const deaf = open('ModelInfer', {}, { paused: true })
    deaf.stream.end(deaf.frame(echoBytes(1 << 20)))
    t.same(await Promise.all([silent.status, partial.status]), ['reset', 'reset'])
    await until(() => log.length === 3 && memory().used_bytes === 0)
    t.match(log[0], { level: 'warn', message: /--stall-timeout-secs/ })
    t.notOk(session.closed || idle.stream.closed)
  })

  await t.test('connections are pinged, and asked to move on at their age', async (t) => {
    const pinged = await openGrpc(t, runtime, { keepaliveTimeMs: 10 })
    await t.resolves(once(pinged.session, 'ping'))
    const silent = await openGrpc(t, runtime, { keepaliveTimeMs: 200, keepaliveTimeoutMs: 200 })
    const socket = connect(silent.front.addresses[0].port, '127.0.0.1').on('error', () => {})
    await t.resolves(
      new Promise((resolve) => socket.resume().on('close', resolve)),
      'one that does not answer is closed',
    )
    const aging = await openGrpc(t, runtime, { maxConnectionAgeMs: 10 })
    await until(() => aging.session.closed || aging.session.destroyed)
  })
})

t.test('closing answers what was admitted, and ends what is idle', async (t) => {
  const held = gate(t)
  const { front, runtime, open, call, stream, memory } = await serveGrpc(t, { held: javascript(held.source) })
  const [idle, busy, halfClosed, watch] = [stream(), stream(), stream(), open('Watch')]
  watch.stream.end(watch.frame({}))
  const unary = call('ModelInfer', ask('held', 1))
  busy.send(ask('held', 2))
  halfClosed.stream.end(halfClosed.frame(ask('held', 3)))
  await until(() => memory().requests === 3 && watch.messages.length === 1)

  const closed = Promise.all([runtime.close(60_000), front.close()])
  busy.send(ask('held', 4))
  t.match(await Promise.all([idle.status, watch.status]), [/^UNAVAILABLE .*shutting down/, /^UNAVAILABLE/])
  t.match(watch.messages, [{ status: 1 }, { status: 2 }])
  held.open()
  t.match(await unary, { id: 'held1' })
  t.match(await Promise.all([busy.status, halfClosed.status]), [/^UNAVAILABLE/, 'OK'])
  t.match(busy.lines(), ['held2 2 final', /^held4 error: .*shutting down refused$/])
  t.same(halfClosed.lines(), ['held3 3 final'])
  t.equal((await closed)[0], true)
})
