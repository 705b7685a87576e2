import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import {
  BATCH_OF_TWO,
  DECOUPLED,
  decoupled,
  ENDLESS,
  ordinary,
  overlapping,
  serveStreams,
  WINDOW,
} from './javascript-stream-support.ts'
import { addGraph, onnx, row, serve, tensor, until, values } from './support.ts'

t.test('how a stream is given, and how it ends', async (t) => {
  const cases = [
    ['async function* () { yield y(1); yield y(2) }', [1, 2, 'final']],
    ['async function* () { yield y(1); return y(2) }', [1, '2 final']],
    ['async function* () {}', ['final']],
    ['function* () { yield y(1); yield Promise.resolve(y(2)); return y(3) }', [1, 2, '3 final']],
    ['async () => [y(1), y(2)]', [1, 2, 'final']],
    ['() => Readable.from([y(1), y(2)])', [1, 2, 'final']],
    ['() => y(1)', ['1 final']],
    [
      'function* () { const data = new Float32Array(1); while (data[0]++ < 2) yield { Y: { shape: [1, 1], data } } }',
      [1, 2, 'final'],
    ],
    ['async function* () { yield y(1); throw new TypeError("a bug") }', [1, "INTERNAL model 'm' failed: a bug"]],
    [
      'function* () { yield y(1); yield Promise.reject(Object.assign(new Error("yours"), { code: "INVALID_ARG" })) }',
      [1, "INVALID_ARG model 'm' failed: yours"],
    ],
    ['() => {}', ["INTERNAL model 'm' gave a bad answer: undefined is not an object of outputs"]],
    [
      'function* () { yield { Z: y(1).Y } }',
      ["INTERNAL model 'm' gave a bad answer: 'Z' is not an output in its config"],
    ],
    [
      'function* () { try { yield y(1); yield { Y: { shape: [1, 2], data: [1, 2] } }; yield y(3) } finally { throw new Error("in finally") } }',
      [1, "INTERNAL model 'm' gave output 'Y' the shape [1,2], but its config says [-1,1]"],
    ],
  ]
  const { all, errors } = await serveStreams(t, {
    m: decoupled(`import { Readable } from 'node:stream'
      export const execute = (request) => [${cases.map(([source]) => source)}][x(request)]()`),
  })
  for (const [at, [source, expected]] of cases.entries()) t.same(await all('m', at), expected, source)
  // The server fails the last stream by itself, before the generator has been closed.
  await until(() => errors().length === 2)
  t.match(errors(), [/TypeError: a bug\n.*model\.mjs/, /in finally/])
})

t.test('a generator sees reshaped tensors, and warm-up drains it', async (t) => {
  const source = `export function* execute({ inputs: { X }, signal }) {
    for (let item = 0; item < 100 && !signal.aborted; item++) yield { Y: X }
    console.log('drained ' + X.shape.length)
  }`
  const flat = (name) => [tensor(name, 'FP32', [1], { reshape: [] })]
  const extra = `model_warmup { name: "w" batch_size: 2 inputs { key: "X" value { data_type: TYPE_FP32 dims: [1] zero_data: true } } }`
  const { all, logged } = await serveStreams(t, {
    m: decoupled(source, { inputs: flat('X'), outputs: flat('Y'), extra }),
  })
  await logged('drained 1', 2)
  t.same(await all('m', 5), [...Array(100).fill(5), 'final'])

  const late = decoupled('export function* execute() { yield y(1); throw new Error("late") }', { extra })
  await t.rejects(serve(t, { late }), /warmup sample 'w': .*late/)
})

t.test('a model that does not fit its transaction policy is refused', async (t) => {
  const refused = [
    [ordinary('export async function* execute() {}'), /its execute is a generator, but its config lacks .*decoupled/],
    [decoupled('export function executeBatch() {}'), /it is decoupled, .* cannot have an executeBatch/],
    [onnx(addGraph(), { extra: DECOUPLED }), /an ONNX model .* cannot be decoupled/],
  ]
  for (const [m, message] of refused) await t.rejects(serve(t, { m }), message)
  const { infer } = await serve(t, { m: ordinary('export const execute = () => (function* () {})()') })
  await t.rejects(infer('m', { X: row(1) }), /an iterable is not an object of outputs, and its config lacks/)
})

t.test('a generator that never awaits', async (t) => {
  const { open, all, logged, runtime } = await serveStreams(t, {
    m: decoupled(ENDLESS, { extra: overlapping(2) }),
    batched: decoupled(ENDLESS, { extra: BATCH_OF_TWO }),
  })

  await t.test('is not resumed while its window is full, and is woken by a cancellation', async (t) => {
    const stream = open('m', 1, { hold: true })
    await stream.has(WINDOW)
    t.same(await all('m', -1), [`${WINDOW} final`])
    stream.take(3)
    await stream.has(WINDOW + 3)
    t.same(await all('m', -1), [`${WINDOW + 3} final`])
    stream.cancel()
    await logged('closed 1')
    t.same(await all('m', -1), [`${WINDOW + 3} final`])
  })

  await t.test('shares its thread, and is cancelled while it runs', async (t) => {
    const stream = open('m', 2)
    await stream.has(1000)
    t.match(await all('m', -1), [/^\d+ final$/])
    stream.cancel()
    await logged('closed 2')
    t.ok(stream.seen.slice(0, -1).every((y, at) => y === at + 1))
  })

  await t.test('holds its execution until it ends', async (t) => {
    const streams = [3, 4, 5].map((x) => open('m', x, { hold: true }))
    await Promise.all([streams[0].has(WINDOW), streams[1].has(WINDOW)])
    t.same(streams[2].seen, [])
    streams[0].cancel()
    await streams[2].has(1)
    for (const stream of streams) stream.cancel()
    await until(() => runtime.memoryStatus().requests === 0)
  })

  await t.test('runs beside the others of its batch, and ends without them', async (t) => {
    const [paused, running] = [open('batched', 6, { hold: true }), open('batched', 7)]
    await running.has(10 * WINDOW)
    t.equal(paused.seen.length, WINDOW)
    running.cancel()
    await logged('closed 7')
    paused.take()
    await paused.has(2 * WINDOW)
    paused.cancel()
  })

  await t.test('ends with an error when its worker dies', async (t) => {
    const stream = open('m', 8, { hold: true })
    await stream.has(WINDOW)
    const died = "INTERNAL the worker that ran model 'm' died: it exited with code 7"
    t.same(await all('m', -2), [died])
    t.same((await stream.ended).slice(WINDOW - 1), [WINDOW, died])
    stream.take()
    t.same(await all('m', -1), ['0 final'])
  })
})

t.test('large items are held to the byte budget', async (t) => {
  const source = `let made = 0
    export function* execute(request) {
      if (x(request) === -1) return y(made)
      try {
        for (;;) yield { Y: { shape: [1, x(request)], data: new Float32Array(x(request)).fill(++made) } }
      } finally {
        console.log('closed')
      }
    }`
  const m = decoupled(source, { outputs: [tensor('Y', 'FP32', [-1])], extra: overlapping(2) })
  const { open, all, logged } = await serveStreams(t, { m }, { memoryBudget: 16 * 2 ** 20 })
  const stream = open('m', 2 ** 18, { hold: true })
  await stream.has(1)
  t.same(await all('m', -1), ['1 final'])
  stream.take()
  await stream.has(2)
  stream.cancel()
  t.match(await all('m', 5 * 2 ** 20), [/^UNAVAILABLE output 'Y' of model 'm': no room .*--memory-budget/])
  await logged('closed', 2)
})

t.test("a request's signal aborts when that request is cancelled", async (t) => {
  const sleeper = `import { setTimeout } from 'node:timers/promises'
    async function sleep(request) {
      console.log('asleep')
      await setTimeout(1e9, 0, { signal: request.signal })
    }`
  const { infer, open, logged, errors, runtime } = await serveStreams(t, {
    plain: ordinary(`${sleeper}\nexport const execute = sleep`),
    stream: decoupled(`${sleeper}\nexport async function* execute(request) { yield y(1); await sleep(request) }`),
    batch: ordinary(
      `export async function executeBatch(requests) {
        console.log('batched')
        await aborted(requests[1].signal)
        return requests.map(({ signal }) => y(Number(signal.aborted)))
      }`,
      { extra: BATCH_OF_TWO },
    ),
    bug: ordinary('export const execute = () => AbortSignal.abort().throwIfAborted()'),
  })

  const sleepers = [infer('plain', { X: row(1) }), open('stream', 1)]
  await logged('asleep', 2)
  for (const sleeper of sleepers) sleeper.cancel()
  await until(() => runtime.memoryStatus().requests === 0)

  const [kept, dropped] = [1, 2].map((x) => infer('batch', { X: row(x) }))
  await logged('batched')
  dropped.cancel()
  t.same(values(await kept), [0])
  t.same(errors(), [], 'giving up is no bug')

  await t.rejects(infer('bug', { X: row(1) }), { code: 'INTERNAL' })
  t.match(errors(), [/AbortError/], 'unless nothing was cancelled')
})

t.test('a cancellation that reaches the thread before its job is not lost', async (t) => {
  // While a cancellation's handler blocks the thread, the next cancellation lines up right behind it.
  const source = `import { existsSync } from 'node:fs'
    export async function executeBatch(requests, { directory }) {
      console.log('started')
      await aborted(requests[1].signal)
      console.log('blocked')
      while (!existsSync(directory + '/go'));
      return [y(1), y(2)]
    }`
  const { infer, logged, modelRepository } = await serveStreams(t, {
    m: ordinary(source, { extra: `${BATCH_OF_TWO} ${overlapping(2)}` }),
  })
  const batch = () => [1, 2].map((x) => infer('m', { X: row(x) }))
  const first = batch()
  await logged('started')
  first[1].cancel()
  await logged('blocked')
  const second = batch()
  second[1].cancel()
  writeFileSync(join(modelRepository, 'm/1/go'), '')
  t.same(values(await second[0]), [1])
})

t.test('a request says which sequence it is part of', async (t) => {
  const source = 'export const execute = ({ sequence }) => y(String(JSON.stringify(sequence)))'
  const { infer } = await serve(t, { m: ordinary(source, { outputs: [tensor('Y', 'BYTES')] }) })
  const seen = async (sequence?) => String(values(await infer('m', { X: row(1) }, { sequence }))[0])
  t.same(JSON.parse(await seen({ id: 'a', start: true })), { id: 'a', start: true, end: false })
  t.equal(await seen(), 'undefined')
})
