import { Consort } from '@consort/runtime'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { counter, ENDLESS, stumbler } from './counter.ts'
import { addGraph, ensemble, onnx, pipe, repository, row, until, values } from './support.ts'

const WINDOW = 64
const { model, runs, release } = counter(t)
const modelRepository = repository(t, {
  counter: model,
  stumbler,
  add: onnx(addGraph()),
  e: ensemble(pipe('counter', 'add')),
})
const consort = await Consort.open({ modelRepository, python: PYTHON })
t.teardown(() => consort.close())

const count = (x, options?) => consort.stream('counter', { X: row(x) }, options)
const ended = (id) => until(() => runs[id]?.ended)

/** Each Y, and then the error's code if there was one. */
async function drain(stream) {
  const seen = []
  try {
    for await (const result of stream) seen.push(...values(result))
  } catch (error) {
    seen.push(error.code)
  }
  return seen
}

t.test('any model can be streamed, and a decoupled one only so', async (t) => {
  t.strictSame(await drain(count(200)), [...Array(200).keys()])
  t.strictSame(await drain(count(0)), [])
  t.strictSame(await drain(consort.stream('add', { X: row(1) })), [2])
  t.strictSame(await drain(consort.stream('e', { X: row(3) })), [1, 2, 3])
  await t.rejects(consort.infer('counter', { X: row(1) }), { code: 'UNSUPPORTED', message: /with stream/ })
})

t.test('a result comes as soon as it is made', async (t) => {
  const stream = count(2, { id: 'prompt', parameters: { holdAt: 1 } })
  t.strictSame((await stream.next()).value, {
    id: 'prompt',
    modelName: 'counter',
    modelVersion: 1,
    parameters: {},
    outputs: { Y: { datatype: 'FP32', shape: [1, 1], data: Float32Array.of(0) } },
  })
  release('prompt')
  t.strictSame(await drain(stream), [1])
})

t.test('an error is thrown after the results before it', async (t) => {
  t.strictSame(await drain(count(5, { parameters: { failAt: 2 } })), [0, 1, 'INTERNAL'])
  t.strictSame(await drain(consort.stream('stumbler', { X: row(1) })), [0, 'UNAVAILABLE'])
  t.strictSame(await drain(consort.stream('counter', {})), ['INVALID_ARG'])
  t.strictSame(await drain(consort.stream('other', {})), ['NOT_FOUND'])
})

t.test('a slow loop pauses the model, and a break cancels it', async (t) => {
  for await (const result of count(ENDLESS, { id: 'slow' })) {
    const taken = values(result)[0] + 1
    await until(() => runs.slow?.made >= taken + WINDOW / 2)
    if (taken === 10) break
  }
  await ended('slow')
  t.ok(runs.slow.made <= 10 + WINDOW + 1, `it made ${runs.slow.made}`)
})

t.test('a signal cancels, whether the loop is busy or waiting', async (t) => {
  for (const [id, parameters] of Object.entries({ busy: {}, waiting: { holdAt: 1 } })) {
    const abort = new AbortController()
    const stream = count(ENDLESS, { id, parameters, signal: abort.signal })
    await stream.next()
    const waiting = id === 'waiting' ? drain(stream) : undefined
    abort.abort()
    await ended(id)
    t.strictSame(await (waiting ?? drain(stream)), ['CANCELLED'])
  }
  t.strictSame(await drain(count(1, { signal: AbortSignal.abort() })), ['CANCELLED'])
})

t.test('a loop that stops is cancelled at the stall limit, and then holds no memory', async (t) => {
  const modelRepository = repository(t, { counter: model })
  const small = await Consort.open({ modelRepository, stallTimeoutMs: 100, memoryBudget: 32 << 20 })
  t.teardown(() => small.close())
  // Together these would fill the budget several times over.
  for (let round = 0; round < 12; round++) {
    const id = `stopped ${round}`
    const stream = small.stream('counter', { X: row(ENDLESS) }, { id, parameters: { pad: 1 << 20 } })
    await stream.next()
    await ended(id)
    if (round === 11) t.equal((await drain(stream)).at(-1), 'CANCELLED')
  }
})
