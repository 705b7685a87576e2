import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { addGraph, ensemble, javascript, onnx, pipe, python, row, serve, tensor, values } from './support.ts'

const CACHED = { extra: 'response_cache { enable: true }' }
const ROOM = { responseCacheSize: 1 << 20 }

/** Each output is how many times it has run, `width` times over. */
const counter = (spec = CACHED) =>
  javascript(
    `let runs = 0
    export function execute({ parameters: { fail, width = 1 } }) {
      runs++
      if (fail) throw new Error('run ' + runs)
      const Y = { shape: [1, width], data: new Float32Array(width).fill(runs) }
      return { Y, Z: Y }
    }`,
    {
      inputs: [tensor('X', 'FP32', [-1], { optional: true }), tensor('W', 'FP32', [-1], { optional: true })],
      outputs: [tensor('Y', 'FP32', [-1]), tensor('Z', 'FP32', [-1])],
      ...spec,
    },
  )

const WITH_PARAMETERS = `
import triton_python_backend_utils as pb
class TritonPythonModel:
    def execute(self, requests):
        return [pb.InferenceResponse([pb.Tensor("Y", r.inputs()[0].as_numpy())], parameters={"by": "me"}) for r in requests]
`

t.test('the response cache', async (t) => {
  const { infer, statistics } = await serve(
    t,
    {
      counter: counter(),
      add: onnx(addGraph()),
      kept: onnx(addGraph(10), CACHED),
      chain: ensemble(pipe('add', 'kept', 'add')),
      inner: onnx(addGraph()),
      whole: ensemble(pipe('inner'), CACHED),
      outer: ensemble(pipe('whole')),
      script: javascript(
        `export const execute = async ({ inputs }, { infer }) => (await infer('whole', inputs)).outputs`,
      ),
      python: python(WITH_PARAMETERS, CACHED),
    },
    ROOM,
  )
  const counts = (name) => {
    const { inference_stats: stats, inference_count: rows, execution_count: runs } = statistics(name)
    const [hits, misses, successes, queued, computed] = [
      'cache_hit',
      'cache_miss',
      'success',
      'queue',
      'compute_infer',
    ].map((field) => stats[field].count)
    return { hits, misses, successes, queued, computed, rows, runs }
  }

  await t.test('tells apart all that may change an answer, and nothing else', async (t) => {
    const X = row(1, 2)
    const requests = [
      [{ X }],
      [{ W: X }],
      [{ X: row(1, 3) }],
      [{ X: { ...X, shape: [2, 1] } }],
      [{ X: row(1), W: row(2) }],
      [{ X }, { outputs: ['Y'] }],
      [{ X }, { parameters: { a: 1 } }],
      [{ X }, { parameters: { a: '1' } }],
      [{ X }, { parameters: { a: 1, b: 2 } }],
      [{ X }, { sequence: { id: 1 } }],
    ]
    const runOf = async (inputs, options?) => values(await infer('counter', inputs, options))[0]
    for (let round = 0; round < 2; round++) {
      for (const [at, request] of requests.entries()) t.equal(await runOf(...request), at + 1)
    }
    t.equal(await runOf({ X }, { id: 'mine', priority: 2, outputs: ['Z', 'Y'], parameters: { b: 2, a: 1 } }), 9)
    t.same(counts('counter'), { hits: 11, misses: 10, successes: 21, queued: 21, computed: 10, rows: 11, runs: 10 })
    for (const run of [11, 12]) await t.rejects(runOf({ X }, { parameters: { fail: true } }), RegExp(`run ${run}`))
  })

  await t.test('stands before a step that could be chained', async (t) => {
    for (let round = 0; round < 3; round++) t.same(values(await infer('chain', { X: row(1) })), [13])
    t.match([counts('kept'), counts('add')], [{ hits: 2, runs: 1 }, { runs: 6 }])
  })

  await t.test("skips an ensemble's steps, for a client, an ensemble and a script", async (t) => {
    for (const name of ['whole', 'whole', 'outer', 'script']) t.same(values(await infer(name, { X: row(1) })), [2])
    t.match([counts('whole'), counts('inner')], [{ hits: 3, misses: 1 }, { successes: 1 }])
    const cancelled = infer('outer', { X: row(1) })
    cancelled.cancel()
    await t.rejects(cancelled, { code: 'CANCELLED' })
  })

  await t.test("gives back a response's parameters", async (t) => {
    for (let round = 0; round < 2; round++) t.same((await infer('python', { X: row(1) })).parameters, { by: 'me' })
    t.match(counts('python'), { hits: 1 })
  })
})

t.test('the least recently used answer makes room, and one that is too large takes none', async (t) => {
  const { infer } = await serve(t, { counter: counter() }, { responseCacheSize: 100_000 })
  const runs = []
  for (const [x, width = 10_000] of [[1], [2], [1], [3], [1], [2], [4, 25_000], [4, 25_000], [1], [2]]) {
    runs.push(values(await infer('counter', { X: row(x) }, { outputs: ['Y'], parameters: { width } }))[0])
  }
  t.same(runs, [1, 2, 1, 3, 1, 4, 5, 6, 1, 4])
})

t.test('the flag or the field alone gives a warning', async (t) => {
  const warnings = ({ log }) => log.filter(({ level }) => level === 'warn').map(({ message }) => message)
  const field = await serve(t, { counter: counter() })
  t.match(warnings(field), [/'response_cache' has no effect without --cache-config/])
  for (const run of [1, 2]) t.same(values(await field.infer('counter', { X: row(1) })), [run])
  t.match(warnings(await serve(t, { add: onnx(addGraph()) }, ROOM)), [/no loaded model enables 'response_cache'/])
})

t.test('streams and sequences cannot be cached', async (t) => {
  const stream = (spec?) => javascript('export function* execute() {}', { decoupled: true, ...spec })
  const memory = (extra = '') => javascript('export function execute() {}', { extra: `sequence_batching {} ${extra}` })
  const models = {
    a: stream(CACHED),
    b: memory(CACHED.extra),
    c: ensemble(pipe('stream'), CACHED),
    d: ensemble(pipe('nested'), CACHED),
    stream: stream(),
    memory: memory(),
    nested: ensemble(pipe('memory')),
  }
  const { log } = await serve(t, models, { ...ROOM, exitOnError: false })
  const errorOf = (name) => log.find(({ level, model }) => level === 'error' && model === name)?.message
  t.match(['a', 'b', 'c', 'd'].map(errorOf), [/decoupled model/, /stateful model/, /decoupled step/, /stateful step/])
})

t.test('no answer outlives a reload of its model, of a step below it or of a model that it calls', async (t) => {
  const models = {
    leaf: onnx(addGraph(1), CACHED),
    middle: ensemble(pipe('leaf')),
    top: ensemble(pipe('middle'), CACHED),
    script: javascript(
      `export const execute = async ({ inputs }, { infer }) => (await infer('leaf', inputs)).outputs`,
      CACHED,
    ),
    above: ensemble(pipe('script'), CACHED),
    other: onnx(addGraph(5), CACHED),
  }
  const options = { ...ROOM, modelControlMode: 'explicit', loadModels: ['*'] }
  const { infer, statistics, runtime, modelRepository } = await serve(t, models, options)
  const names = ['leaf', 'top', 'above', 'script', 'other']
  const answers = () => Promise.all(names.map(async (name) => values(await infer(name, { X: row(0) }))[0]))
  const hits = (name) => statistics(name).inference_stats.cache_hit.count
  for (let round = 0; round < 2; round++) t.same(await answers(), [1, 1, 1, 1, 5])
  t.ok(names.every((name) => hits(name) > 0))

  writeFileSync(join(modelRepository, 'leaf/1/model.onnx'), addGraph(2))
  await runtime.control.load('leaf')
  t.same(await answers(), [2, 2, 2, 2, 5])
  t.equal(hits('other'), 2)
})
