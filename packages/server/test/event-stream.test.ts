// Readers of a stream that are slow, stop or leave.
import { setTimeout as sleep } from 'node:timers/promises'
import t from 'tap'
import { counter, ENDLESS } from '../../runtime/test/counter.ts'
import { gate, javascript, tensor, until } from '../../runtime/test/support.ts'
import { serveHttp } from './support.ts'

const STALL_MS = 1000
const PAD = 32 << 10
/** The producer's window, and what the kernel's buffers may take of events of this size. */
const MOST_UNREAD = 64 + (48 << 20) / PAD

const { model, runs, release } = counter(t)
const held = gate(t)
const unspeakable = javascript(
  `export async function* execute() {
    for (let byte = 126; ; byte++) yield { Y: { shape: [1, 1], data: [Uint8Array.of(byte)] } }
  }`,
  { outputs: [tensor('Y', 'BYTES')], decoupled: true },
)
const patient = await serveHttp(t, { counter: model, unspeakable })
const strict = await serveHttp(t, { counter: model, gated: javascript(held.source) }, { stallTimeoutMs: STALL_MS })

const ended = (id) => until(() => runs[id]?.ended)

function post(path, fields, connection = 'close') {
  const body = JSON.stringify(fields)
  const head = `host: test\r\nconnection: ${connection}\r\ncontent-length: ${body.length}`
  return `POST /v2/models/${path} HTTP/1.1\r\n${head}\r\n\r\n${body}`
}

/** A run that only looks paused makes a test weaker, and never fails it. */
async function paused(id) {
  await until(() => runs[id])
  for (let before; before !== runs[id].made; await sleep(100)) before = runs[id].made
  return runs[id].made
}

t.test('a loop that waits pauses the producer, loses nothing, and cancels with a break', async (t) => {
  let [next, goal] = [0, undefined]
  for await (const { Y } of patient.client.generateStream('counter', { X: ENDLESS, id: 'waits', pad: PAD })) {
    if (Y !== next++) t.fail(`item ${Y} is out of place`)
    if (Y === 0) {
      goal = (await paused('waits')) + 200
      t.ok(runs.waits.made < MOST_UNREAD, `it made ${runs.waits.made}`)
      t.ok(patient.memory().used_bytes < 3 * 64 * PAD)
    }
    if (Y === goal) break
  }
  t.equal(next, goal + 1)
  await ended('waits')
})

t.test('a closed connection cancels a producer that is paused or silent, and frees all', async (t) => {
  const cases = [
    ['paused', 'generate_stream', { pad: PAD }],
    ['silent', 'generate_stream', { holdAt: 1 }],
    ['undecided', 'generate', { holdAt: 1 }],
  ]
  for (const [id, route, fields] of cases) {
    const socket = patient.connect()
    socket.write(post(`counter/${route}`, { X: ENDLESS, id, ...fields }))
    await paused(id)
    t.equal(runs[id].ended, false)
    socket.destroy()
    await until(() => runs[id].ended && patient.memory().used_bytes === 0)
  }
})

t.test('an output that JSON cannot carry ends the stream with an error', async (t) => {
  const { body } = await patient.call('/v2/models/unspeakable/generate_stream', '{"X":0}')
  t.match(String(body), /^(data: {.*"Y":"."}\n\n){2}data: {"error":".*output 'Y' is not UTF-8.*"}\n\n$/)
  await until(() => patient.memory().requests === 0)
})

t.test('a reader that stops is disconnected', async (t) => {
  const stream = strict.client.generateStream('counter', { X: ENDLESS, id: 'stops', pad: PAD })
  await stream.next()
  await until(() => runs.stops?.ended && strict.memory().used_bytes === 0)
  t.match(strict.log, [{ message: /stalled/ }])
  await t.rejects(
    async () => {
      while (!(await stream.next()).done);
    },
    { code: 'UNAVAILABLE' },
  )
})

t.test('a stream that is pipelined behind a waiting request does not hold its model for ever', async (t) => {
  const socket = strict.connect()
  socket.write(post('gated/generate', { X: 1 }, 'keep-alive'))
  socket.write(post('counter/generate_stream', { X: ENDLESS, id: 'behind' }))
  await ended('behind')
  held.open()
  t.match(String(Buffer.concat(await socket.toArray())), /"Y":1}HTTP.*"Y":0}.*"error":".*stall-timeout/s)
})

t.test('a silent producer has not stalled', async (t) => {
  const stream = strict.client.generateStream('counter', { X: 2, id: 'quiet', holdAt: 1 })
  await stream.next()
  await sleep(2.2 * STALL_MS)
  release('quiet')
  t.has(await stream.next(), { value: { Y: 1 } })
  t.has(await stream.next(), { done: true })
})

t.test('nor has a reader that takes longer than the limit over one event', async (t) => {
  const pad = 32 << 20
  const socket = strict.connect()
  socket.write(post('counter/generate_stream', { X: 1, id: 'moves', pad, holdAt: 1 }))
  let [read, startMs, tail] = [0, undefined, '']
  for await (const chunk of socket) {
    read += chunk.length
    tail = (tail + chunk.subarray(-20)).slice(-20)
    if (read >= pad) release('moves')
    // By a timetable, so that on a busy machine it catches up.
    const aheadMs = (startMs ??= Date.now()) + (3 * STALL_MS * read) / pad - Date.now()
    if (aheadMs > 0) await sleep(aheadMs)
  }
  t.ok(read > pad)
  t.match(tail, /\n\n\r\n0\r\n\r\n$/)
})
