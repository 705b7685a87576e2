// Connections that are closed at their age or in a drain, or whose client resets many calls, lose no call.
import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { encodeFrame, grpcSchema } from '@consort/protocol'
import { Client, credentials, status } from '@grpc/grpc-js'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { gate, javascript, until } from '../../runtime/test/support.ts'
import { ask, connectGrpc, MODELS, openGrpc, serveGrpc } from './grpc-support.ts'
import { echo } from './support.ts'

const held = gate(t)
const { runtime, address, memory } = await serveGrpc(t, { add: MODELS.add, echo, held: javascript(held.source) })

/** A proxy. What the server sends goes through `forward`, which may hold it back. */
async function startProxy(t, front, forward) {
  const sockets = []
  const proxy = createServer({ noDelay: true }, (client) => {
    const server = connect({ ...front.addresses[0], noDelay: true }).on('error', () => client.destroy())
    sockets.push(client.on('error', () => server.destroy()))
    client.pipe(server)
    server.on('data', (chunk) => forward(() => client.write(chunk), chunk)).on('end', () => forward(() => client.end()))
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  t.teardown(() => (sockets.forEach((socket) => socket.destroy()), proxy.close()))
  return { address: `127.0.0.1:${proxy.address().port}`, sockets }
}

t.test('a call that crosses the first GOAWAY is served', async (t) => {
  const { front } = await openGrpc(t, runtime, { hasDrain: true })
  let heldBack = undefined
  const proxy = await startProxy(t, front, (send, chunk) => (heldBack ? heldBack.push({ send, chunk }) : send()))
  const { session, call } = await connectGrpc(t, proxy.address)
  await call('ServerLive')
  const goaway = once(session, 'goaway')
  heldBack = []
  front.drain(0)
  const received = () => Buffer.concat(heldBack.flatMap(({ chunk }) => chunk ?? []))
  await until(() => received().includes(Buffer.from('0000080700', 'hex')), 'a GOAWAY')
  const answer = call('ModelInfer', ask('add', 1))
  await until(() => received().includes('add1'), 'the answer')
  for (const { send } of heldBack) send()
  heldBack = undefined
  t.match(await answer, { id: 'add1' })
  t.match(await goaway, [0, 2 ** 31 - 1])
})

for (const [name, options] of [
  ["at a connection's age", { maxConnectionAgeMs: 300 }],
  ['in a drain', { hasDrain: true }],
]) {
  t.test(`Triton's client loses no large call ${name}`, async (t) => {
    const { front } = await openGrpc(t, runtime, options)
    // Over a network, calls are always on their way.
    const proxy = await startProxy(t, front, (send) => setTimeout(send, 5))
    const drains = options.hasDrain && setInterval(() => front.drain(0), 300)
    t.teardown(() => clearInterval(drains))
    const script = fileURLToPath(new URL('grpc_rollout.py', import.meta.url))
    const client = promisify(execFile)(PYTHON, ['-B', script, proxy.address])
    t.teardown(() => client.child.kill())
    await until(() => proxy.sockets.length > 8 || client.child.exitCode !== null)
    client.child.stdin.end()
    t.same(Object.keys(JSON.parse((await client).stdout)), ['right'])
  })
}

t.test('a call goes on beside thousands that are cancelled or miss their deadlines', async (t) => {
  const client = new Client(address, credentials.createInsecure(), { 'grpc.enable_http_proxy': 0 })
  t.teardown(() => client.close())
  const request = encodeFrame(grpcSchema().lookupType('inference.ModelInferRequest'), ask('held', 1)).subarray(5)
  const same = (bytes) => bytes
  const infer = (options = {}) => {
    let call
    const code = new Promise((resolve) => {
      const path = '/inference.GRPCInferenceService/ModelInfer'
      call = client.makeUnaryRequest(path, same, same, request, options, (error) => resolve(error?.code ?? status.OK))
    })
    return { code, cancel: () => call.cancel() }
  }
  const healthy = infer()
  await until(() => memory().requests === 1)
  const codes = new Set()
  for (let round = 0; round < 20; round++) {
    const late = Array.from({ length: 50 }, () => infer({ deadline: Date.now() + 30 }))
    const cancelled = Array.from({ length: 100 }, () => infer())
    await Promise.all(late.map(({ code }) => code))
    for (const call of cancelled) call.cancel()
    for (const { code } of [...late, ...cancelled]) codes.add(await code)
  }
  held.open()
  t.equal(await healthy.code, status.OK)
  t.same([...codes], [status.DEADLINE_EXCEEDED, status.CANCELLED])
})
