// Sequences that are pipelined on one stream.
import t from 'tap'
import { javascript, until } from '../../runtime/test/support.ts'
import { ask, openGrpc, serveGrpc } from './grpc-support.ts'

/** A service with one slot, driven by hand. A START waits, with the rest of its sequence, until the sequence before it has had its END. */
function oneSlot(limitBytes) {
  const waiting = new Map()
  const state = { received: 0, unreleased: 0, paused: false, run }
  function run() {
    for (const [id, queue] of waiting) {
      while (queue.length > 0 && !state.paused) {
        const { request, listener } = queue.shift()
        state.unreleased++
        const response = { id: request.id, modelName: 'm', modelVersion: 1, outputs: [] }
        if (request.sequence.end) waiting.delete(id)
        listener.onResponse({ ...response, release: () => state.unreleased-- }, true)
      }
      if (waiting.has(id)) return
    }
  }
  function infer(request, listener) {
    state.received++
    if (request.sequence.start) waiting.set(request.sequence.id, [])
    waiting.get(request.sequence.id).push({ request, listener })
    queueMicrotask(run)
    return { cancel() {} }
  }
  const memory = { limitBytes, admit() {}, overflow() {}, charge() {}, refund() {} }
  return { state, service: { live: true, memory, model: () => ({ config: { decoupled: false }, infer }) } }
}

function sequence(id, length) {
  return Array.from({ length }, (_, at) => {
    const sequence_id = typeof id === 'string' ? { string_param: id } : { int64_param: id }
    const flags = { sequence_start: { bool_param: at === 0 }, sequence_end: { bool_param: at === length - 1 } }
    return ask('m', at, { id: `${id}.${at}`, parameters: { sequence_id, ...flags } })
  })
}

/** The END that frees the slot comes after a long sequence that waits for it. */
function blocked(length) {
  const [start, end] = sequence('first', 2)
  return [start, ...sequence(2, length), end]
}

t.test('a full stream is read on to the END that frees a slot', async (t) => {
  const m = javascript('export const execute = ({ inputs }) => ({ Y: inputs.X })', {
    maxBatchSize: 1,
    extra: 'sequence_batching { max_sequence_idle_microseconds: 600000000 }',
  })
  const { send, stream, status, lines } = (await serveGrpc(t, { m })).stream()
  const requests = blocked(3000)
  send(...requests)
  stream.end()
  t.equal(await status, 'OK')
  t.same(
    lines(),
    requests.map(({ id }) => `${id} ${id.split('.')[1]} final`),
  )
})

t.test('but not without bound', async (t) => {
  const { service, state } = oneSlot(2 ** 22)
  const { send, status } = (await openGrpc(t, service)).stream()
  send(...blocked(3000))
  t.match(await status, /^UNAVAILABLE .*wait behind a sequence that has no slot/)
  t.ok(state.received < 1500)
})

t.test('a stream is read on for the END of a sequence whose START has had no answer', async (t) => {
  const { service, state } = oneSlot(2 ** 30)
  const { send, stream, status } = (await openGrpc(t, service)).stream()
  state.paused = true
  send(...blocked(1500))
  stream.end()
  await until(() => state.received === 1502)
  state.paused = false
  state.run()
  t.equal(await status, 'OK')
})

t.test('sequences that need no later END are held back like any requests', async (t) => {
  const { service, state } = oneSlot(2 ** 30)
  const client = await openGrpc(t, service)
  const { send, stream, status, messages } = client.stream()
  state.paused = true
  for (let id = 1; id <= 200; id++) send(...sequence(id, 10))
  stream.end()
  await until(() => state.received >= 1024)
  for (let turn = 0; turn < 20; turn++) await client.call('ServerLive')
  t.equal(state.received, 1024)
  state.paused = false
  state.run()
  t.equal(await status, 'OK')
  t.equal(messages.length, 2000)
  t.equal(state.unreleased, 0)
})
