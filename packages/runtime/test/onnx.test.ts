import { ARRAY_TYPES, DATA_TYPES } from '@consort/tensor'
import t from 'tap'
import { Graph } from '../../../scripts/onnx/graph.ts'
import { addGraph, ensemble, loopGraph, onnx, pipe, row, serve, tensor, values } from './support.ts'

const TOGETHER =
  'instance_group { count: 1 } dynamic_batching { preferred_batch_size: 4 max_queue_delay_microseconds: 60000000 }'

/** CUDA's Gather checks no index, and a loop on a GPU is too slow for these tests. */
const NO_GPU = { machine: { gpus: [] } }

function identity(datatype, extra?) {
  const graph = new Graph()
  graph.output('Y', datatype, [-1, -1], graph.input('X', datatype, [-1, -1]))
  return onnx(graph.serialize(), {
    inputs: [tensor('X', datatype, [-1])],
    outputs: [tensor('Y', datatype, [-1])],
    extra,
  })
}

function sample(datatype, rows, seed) {
  const shape = [rows, 3]
  if (datatype === 'BYTES')
    return { shape, data: Array.from({ length: rows * 3 }, (_, at) => Buffer.from('é😀'.repeat((at + seed) % 3))) }
  const data = new ARRAY_TYPES[datatype](rows * 3)
  const bytes = new Uint8Array(data.buffer)
  bytes.forEach((_, at) => (bytes[at] = datatype === 'BOOL' ? (at + seed) % 2 : (at * 29 + seed) % 120))
  return { shape, data }
}

t.test('every data type passes exactly: alone, batched and chained', async (t) => {
  const models = DATA_TYPES.flatMap((datatype) => {
    const spec = { inputs: [tensor('X', datatype, [-1])], outputs: [tensor('Y', datatype, [-1])] }
    return [
      [datatype, identity(datatype)],
      [`${datatype}_batched`, identity(datatype, TOGETHER)],
      [`${datatype}_chain`, ensemble(pipe(datatype, datatype, datatype), spec)],
    ]
  })
  const { infer, statistics } = await serve(t, Object.fromEntries(models))
  for (const datatype of DATA_TYPES) {
    const check = async (name, X) => t.same((await infer(name, { X })).outputs.Y, { datatype, ...X }, name)
    await check(datatype, sample(datatype, 2, 1))
    await check(datatype, sample(datatype, 0, 1))
    await check(`${datatype}_chain`, sample(datatype, 2, 2))
    await Promise.all([1, 2, 1].map((rows, seed) => check(`${datatype}_batched`, sample(datatype, rows, seed))))
    t.equal(statistics(`${datatype}_batched`).execution_count, 1)
  }
})

t.test('a string may hold any bytes, and a tensor only so many strings', async (t) => {
  const { infer } = await serve(t, { text: identity('BYTES') })
  const elements = [Buffer.from('a\0b'), Buffer.alloc(0), Buffer.of(0xff, 0)]
  t.same(values(await infer('text', { X: row(...elements) })), elements)
  const many = { shape: [1, 2 ** 20 + 1], data: new Array(2 ** 20 + 1).fill('') }
  await t.rejects(infer('text', { X: many }), { code: 'INVALID_ARG', message: /a tensor may have 1048576/ })
})

t.test('one bad input in a batch fails only itself', async (t) => {
  const graph = new Graph()
  const table = graph.constant('FP32', [3], [10, 20, 30])
  graph.output('Y', 'FP32', [-1, 1], graph.node('Gather', [table, graph.input('X', 'INT64', [-1, 1])]))
  const { infer } = await serve(
    t,
    { m: onnx(graph.serialize(), { inputs: [tensor('X', 'INT64')], extra: TOGETHER }) },
    NO_GPU,
  )
  const answers = [0, 99, 2, 1].map((index) => infer('m', { X: row(index) }).then(values, ({ message }) => message))
  t.match(await Promise.all(answers), [[10], /model 'm' failed: .*out of data bounds/, [30], [20]])
})

t.test('reshape, scalars, and outputs that break their config', async (t) => {
  const { infer } = await serve(t, {
    square: onnx(addGraph(1, [-1, 2, 2]), {
      inputs: [tensor('X', 'FP32', [4], { reshape: [2, 2] })],
      outputs: [tensor('Y', 'FP32', [4, 1], { reshape: [2, 2] })],
    }),
    perRow: { files: { '1/model.onnx': addGraph(1, [-1]) } },
    scalar: { files: { '1/model.onnx': addGraph(1, []) } },
    fixed: onnx(addGraph(1, [-1, -1]), { inputs: [tensor('X', 'FP32', [-1])] }),
  })
  t.match((await infer('square', { X: row(1, 2, 3, 4) })).outputs.Y, { shape: [1, 4, 1], data: [2, 3, 4, 5] })
  t.match((await infer('perRow', { X: { shape: [2, 1], data: [1, 2] } })).outputs.Y, { shape: [2, 1], data: [2, 3] })
  t.match((await infer('scalar', { X: { shape: [1], data: [1] } })).outputs.Y, { shape: [1], data: [2] })
  await t.rejects(infer('fixed', { X: row(1, 2) }), /gave output 'Y' the shape \[1,2\], but its config says \[-1,1\]/)
})

t.test('a chain on one worker gives the answers, errors and statistics of its steps', async (t) => {
  const any = { inputs: [tensor('X', 'FP32', [-1])], outputs: [tensor('Y', 'FP32', [-1])] }
  const picky = new Graph()
  picky.output(
    'Y',
    'FP32',
    [-1, -1],
    picky.node('Add', [picky.input('X', 'FP32', [-1, -1]), picky.constant('FP32', [2], [1, 1])]),
  )
  const { infer, statistics } = await serve(t, {
    a: onnx(addGraph(1, [-1, -1]), any),
    b: onnx(picky.serialize(), any),
    c: onnx(addGraph(1, [-1, -1]), { ...any, inputs: [tensor('X', 'FP32', [2])] }),
    fails: ensemble(pipe('a', 'b', 'a'), any),
    refuses: ensemble(pipe('a', 'c'), any),
  })
  // Models are chained once they have proved cheap, and a step that ran in a chain has waited no time at all.
  const waitedNs = () => statistics('b').inference_stats.queue.ns
  let good = 0
  for (let before = -1; before !== waitedNs() && good < 5000; good++) {
    before = waitedNs()
    t.same(values(await infer('fails', { X: row(good, 1) })), [good + 3, 4])
    await infer('refuses', { X: row(1, 1) })
  }
  t.ok(good < 5000, 'the steps were chained')
  await t.rejects(infer('fails', { X: row(1, 2, 3) }), /in ensemble 'fails', step 2 \('b'\): model 'b' failed/)
  await t.rejects(infer('refuses', { X: row(1, 2, 3) }), /step 2 \('c'\), reading tensor 't1': unexpected shape/)
  const counts = (name) => {
    const { inference_stats, execution_count } = statistics(name)
    return [inference_stats.success.count, inference_stats.fail.count, execution_count]
  }
  t.same(['a', 'b', 'c'].map(counts), [
    [3 * good + 2, 0, 3 * good + 2],
    [good, 1, good],
    [good, 1, good],
  ])
})

t.test('a cheap model that turns slow holds up nothing while a worker is free', async (t) => {
  const { infer } = await serve(
    t,
    {
      loop: onnx(loopGraph()),
      fast: onnx(addGraph(), { extra: 'instance_group { count: 1 }' }),
      chain: ensemble(pipe('fast', 'loop', 'fast')),
    },
    NO_GPU,
  )
  for (let round = 0; round < 300; round++) await infer('chain', { X: row(0) })

  // All of these are sent to one worker in one bundle, since each is expected to take microseconds.
  let slowIsDone = false
  const before = infer('fast', { X: row(1) })
  const slow = infer('chain', { X: row(1_000_000) }).finally(() => (slowIsDone = true))
  const after = [infer('fast', { X: row(2) }), infer('loop', { X: row(3) }), infer('chain', { X: row(4) })]
  t.same(
    (await Promise.all([before, ...after])).flatMap((result) => values(result)),
    [2, 3, 3, 6],
  )
  t.equal(slowIsDone, false)
  t.same(values(await slow), [1_000_002])
})

t.test('count bounds the workers that run a model', async (t) => {
  const counted = (count) => onnx(loopGraph(), { extra: `instance_group { count: ${count} }` })
  const { runtime, infer } = await serve(t, { one: counted(1), two: counted(2), three: counted(3) })
  const hosts = (label) => runtime.workers().filter(({ models }) => models.includes(label))
  for (const [name, count] of [
    ['one', 1],
    ['two', 2],
    ['three', 3],
  ]) {
    const answers = [1, 2, 3, 4].map(() => infer(name, { X: row(10) }))
    t.equal(hosts(`${name}:1`).filter(({ state }) => state === 'busy').length, count, name)
    await Promise.all(answers)
  }
})

t.test('a cancelled job that was lined up on a worker does not run, and many at once all end right', async (t) => {
  const { infer, statistics } = await serve(t, { add: onnx(addGraph()), e: ensemble(pipe('add', 'add', 'add')) })
  const answers = []
  for (let wave = 0; wave < 20; wave++) {
    const started = Array.from({ length: 200 }, (_, at) => infer('e', { X: row(at) }))
    started.forEach((answer, at) => at % 4 === 0 && answer.cancel())
    answers.push(...(await Promise.all(started.map((answer) => answer.then(values, ({ code }) => [code])))))
  }
  t.ok(answers.every(([answer], at) => answer === (at % 4 === 0 ? 'CANCELLED' : (at % 200) + 3)))
  t.equal(statistics('add').inference_count, 3 * 3000)
})

t.test('closing does not wait for a run that nobody wants', async (t) => {
  const { runtime, infer } = await serve(t, { loop: onnx(loopGraph()) })
  const slow = infer('loop', { X: row(1e15) })
  t.equal(await runtime.close(50), false)
  await t.rejects(slow, { code: 'CANCELLED' })
  t.same(runtime.workers(), [])
})
