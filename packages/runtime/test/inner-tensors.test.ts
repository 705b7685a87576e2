import { toInferRequest, toInferResult } from '@consort/protocol'
import t from 'tap'
import { writeModel } from '../../../scripts/generate.ts'
import { counter, END, START } from './debug-models.ts'
import { decoupled, ordinary } from './javascript-stream-support.ts'
import { parameters } from './python-support.ts'
import { addGraph, ensemble, gate, javascript, onnx, pipe, row, serve, step, tensor, values } from './support.ts'

const list = (name) => tensor(name, 'FP32', [-1, 1])
const column = (...data) => ({ shape: [data.length, 1], data })
const CACHED = 'response_cache { enable: true }'
const forked = (more) => ({ model: 'fork', inputs: { X: 'X' }, outputs: { Y: 'Y', SCORES: 'unread' }, ...more })
const fork = ordinary(
  `export const execute = (request) => ({ ...y(x(request)), SCORES: { shape: [1, 2], data: [1, 5] } })`,
  {
    outputs: [tensor('Y'), tensor('SCORES', 'FP32', [2], { labelFilename: 'labels.txt' })],
  },
)

const MODELS = {
  one: onnx(addGraph(1)),
  ten: onnx(addGraph(10)),
  hundred: onnx(addGraph(100)),
  flat: onnx(addGraph(1, [1]), { maxBatchSize: 0 }),
  odd: javascript(
    `export const execute = ({ inputs: { X } }) => ({ Y: { ...X, datatype: 'BOOL', data: Array.from(X.data, (x) => x % 2 === 1) } })`,
    {
      outputs: [tensor('Y', 'BOOL')],
    },
  ),
  fork: { ...fork, files: { ...fork.files, 'labels.txt': 'cat\ndog\n' } },
  count: decoupled(`export function* execute(request) { for (let at = 1; at <= x(request); at++) yield y(at) }`),
  counter,
  asks: ordinary(
    `export const execute = async ({ inputs }, { infer }) => (await infer('line', inputs, { outputs: ['t1'] })).outputs`,
  ),

  line: ensemble(pipe('one', 'ten', 'hundred')),
  merged: ensemble(pipe('one', 'ten', 'hundred'), { extra: parameters({ merge_steps: 'true' }) }),
  nest: ensemble(pipe('line', 'one')),
  deep: ensemble(pipe('one', 'nest')),
  twice: ensemble(pipe('line', 'line')),
  slashed: ensemble([step('line', 'X', 'line/t1'), step('one', 'line/t1', 'Y')]),
  unbatched: ensemble(pipe('flat', 'ten', 'flat'), { maxBatchSize: 0 }),
  forked: ensemble([forked()]),
  branches: ensemble([
    step('odd', 'X', 'flag'),
    step('one', 'X', 'only_odd', { when: 'flag' }),
    step('ten', 'only_odd', 'both', { when: 'flag' }),
    step('hundred', 'X', 'both', { unless: 'flag' }),
    step('one', 'both', 'Y'),
  ]),
  split: ensemble(pipe('branches'), { maxBatchSize: 100 }),
  sliced: ensemble(
    [step('branches', 'X', 'each', { forEach: ['X'] }), step('one', 'each', 'Y', { forEach: ['each'] })],
    {
      inputs: [list('X')],
      outputs: [list('Y')],
    },
  ),
  some_sliced: ensemble(
    [
      step('one', 'X', 'each', { forEach: ['X'], when: 'FLAG' }),
      step('one', 'each', 'Y', { forEach: ['each'], when: 'FLAG', otherwise: { Y: 'X' } }),
    ],
    {
      inputs: [list('X'), tensor('FLAG', 'BOOL')],
      outputs: [list('Y')],
    },
  ),
  streams: ensemble(pipe('one', 'count', 'count', 'ten')),
  around_streams: ensemble(pipe('streams', 'hundred')),
  also_once: ensemble([step('count', 'X', 'Y'), step('one', 'X', 'ONCE')], { outputs: [tensor('Y'), tensor('ONCE')] }),
  two_streams: ensemble([step('also_once', 'X', 'once', { outputs: { ONCE: 'once' } }), step('count', 'once', 'Y')]),
  stateful: ensemble(pipe('one', 'counter', 'ten')),
  cached: ensemble(pipe('one', 'ten'), { extra: CACHED }),
}

t.test('with the flag', async (t) => {
  const held = gate(t)
  const models = {
    ...MODELS,
    held: javascript(held.source),
    limited: ensemble(pipe('held', 'one'), { maxInflightRequests: 1 }),
  }
  const options = { debugTensors: true, responseCacheSize: 1 << 20, modelControlMode: 'explicit', loadModels: ['*'] }
  const { runtime, infer, statistics, modelRepository } = await serve(t, models, options)
  const plain = ({ outputs }) =>
    Object.fromEntries(Object.entries(outputs).map(([name, { data }]) => [name, [...data]]))
  const ask = async (model, X, ...outputs) => plain(await infer(model, { X }, { outputs }))
  const shapeOf = async (model, X, name) => (await infer(model, { X }, { outputs: [name] })).outputs[name].shape
  const stream = (model, x, ...outputs) =>
    new Promise((resolve, reject) => {
      const items = []
      runtime.model(model).infer(
        toInferRequest({ X: row(x) }, { outputs }, () => 'FP32'),
        {
          onResponse(response, final) {
            if (!response.flagsOnly) items.push(plain(toInferResult(response)))
            response.release()
            if (final) resolve(items)
          },
          onFailure: ({ message }) => reject(new Error(message)),
        },
      )
    })

  t.test('any subset is what the steps give one by one, chained or merged', async (t) => {
    const expected = { X: (await infer('one', { X: column(0, 1, 2) })).outputs.Y }
    for (const [model, from, to] of [
      ['one', 'X', 't1'],
      ['ten', 't1', 't2'],
      ['hundred', 't2', 'Y'],
    ]) {
      expected[to] = (await infer(model, { X: expected[from] })).outputs.Y
    }
    for (const model of ['line', 'merged']) {
      for (let subset = 1; subset < 16; subset++) {
        const outputs = Object.keys(expected).filter((_, at) => subset & (1 << at))
        const result = await infer(model, { X: expected.X }, { outputs })
        t.strictSame(
          result.outputs,
          Object.fromEntries(outputs.map((name) => [name, expected[name]])),
          `${model} ${outputs}`,
        )
      }
    }
  })

  t.test('only the steps that are needed run, and the ensemble counts the request', async (t) => {
    const counts = () => ['line', 'one', 'ten'].map((name) => statistics(name).inference_count)
    const [line, one, ten] = counts()
    await ask('nest', row(1), 'line/t1')
    t.same(counts(), [line + 1, one + 1, ten])
  })

  t.test('other requests and the metadata show only real outputs', async (t) => {
    t.same(await ask('line', row(1)), { Y: [112] })
    t.same(
      runtime
        .model('line')
        .metadata()
        .outputs.map(({ name }) => name),
      ['Y'],
    )
    await t.rejects(ask('asks', row(1)), /unexpected inference output 't1' for model 'line', which has 'Y'/)
  })

  t.test('nested ensembles', async (t) => {
    t.same(await ask('deep', row(0), 'nest/line/t2', 'nest/line/X', 'nest/line/Y', 'nest/t1', 'Y'), {
      'nest/line/t2': [12],
      'nest/line/X': [1],
      'nest/line/Y': [112],
      'nest/t1': [112],
      Y: [113],
    })
    t.same(await ask('twice', row(0), 'line#1/t1', 'line#2/t1'), { 'line#1/t1': [1], 'line#2/t1': [112] })
    await t.rejects(ask('twice', row(0), 'line/t1'), /name one of 'line#1\/t1', 'line#2\/t1'$/)
    t.same(await ask('slashed', row(0), 'line/t1', 'line/t2'), { 'line/t1': [111], 'line/t2': [11] })
  })

  t.test('an unknown name', async (t) => {
    const message =
      /^unexpected inference output 'onlyodd' for model 'branches', which has 'Y', 'X', 'flag', .*did you mean 'only_odd'\?$/
    await t.rejects(ask('branches', row(1), 'onlyodd'), { code: 'INVALID_ARG', message })
  })

  t.test("a tensor keeps its writer's form", async (t) => {
    const X = { shape: [1], data: [1] }
    t.same([await shapeOf('unbatched', X, 't1'), await shapeOf('unbatched', X, 't2')], [[1], [1, 1]])
  })

  t.test('a tensor that nothing reads, with its labels', async (t) => {
    t.same(await ask('forked', row(3), 'unread', 'Y'), { unread: [1, 5], Y: [3] })
    const { outputs } = await infer('forked', { X: row(3) }, { classification: { unread: 1 } })
    t.same([outputs.unread.shape, Buffer.from(outputs.unread.data[0]).toString()], [[1, 1], '5.000000:1:dog'])
  })

  t.test('conditions and merges', async (t) => {
    t.same(await ask('branches', column(1, 2, 3), 'only_odd', 'both'), { only_odd: [2, 4], both: [12, 102, 14] })
    t.same(await shapeOf('branches', column(2, 4), 'only_odd'), [0, 1])
    const inputs = { X: { shape: [1, 2, 1], data: [1, 2] }, FLAG: row(false) }
    t.same((await infer('some_sliced', inputs, { outputs: ['each'] })).outputs.each.shape, [0, 0, 1])
  })

  t.test('a nested ensemble that is split or sliced', async (t) => {
    const data = [...Array(8).fill(2), ...Array(20).keys()]
    const only = data.filter((x) => x % 2).map((x) => x + 1)
    const both = data.map((x) => x + (x % 2 ? 11 : 100))
    const slices = { shape: [2, 14, 1], data }
    for (const [model, X] of [
      ['split', column(...data)],
      ['sliced', slices],
    ]) {
      t.same(await ask(model, X, 'branches/only_odd', 'branches/both'), {
        'branches/only_odd': only,
        'branches/both': both,
      })
      t.same(
        [await shapeOf(model, X, 'branches/only_odd'), await shapeOf(model, X, 'branches/both')],
        [[10, 1], X.shape],
      )
    }
    t.same(await shapeOf('sliced', slices, 'each'), slices.shape)
    t.same(await shapeOf('split', column(...Array(20).fill(2)), 'branches/only_odd'), [0, 1])
  })

  t.test('streams', async (t) => {
    t.same(await stream('streams', 1, 't1'), [{ t1: [2] }])
    t.same(await stream('streams', 1, 't2'), [{ t2: [1] }, { t2: [2] }])
    t.same(await stream('streams', 1, 't1', 't3', 'Y'), [
      { t1: [2], t3: [1], Y: [11] },
      { t3: [1], Y: [11] },
      { t3: [2], Y: [12] },
    ])
    t.same(await stream('around_streams', 0, 'streams/t1', 'streams/t3', 'Y'), [
      { 'streams/t1': [1], 'streams/t3': [1], Y: [111] },
    ])
    t.same(await stream('around_streams', 1, 'streams/t2'), [{ 'streams/t2': [1] }, { 'streams/t2': [2] }])
    const refusal = /tensor 't2' is streamed by step 2 \('count'\), and the responses by step 3/
    await t.rejects(stream('streams', 1, 't2', 'Y'), refusal)
    await t.rejects(stream('around_streams', 1, 'streams/t2', 'Y'), refusal)
    t.same(await stream('two_streams', 1, 'also_once/Y', 'once'), [{ 'also_once/Y': [1], once: [2] }])
    await t.rejects(stream('two_streams', 1, 'also_once/Y', 'Y'), /need the streams of both step 1 .* and step 2/)
  })

  t.test('a sequence goes on through requests of both kinds', async (t) => {
    const results = await Promise.all([
      infer('stateful', { X: row(1) }, { sequence: START }),
      infer('stateful', { X: row(2) }, { sequence: { id: 1 }, outputs: ['t2'] }),
      infer('stateful', { X: row(3) }, { sequence: END }),
    ])
    t.same(results.map(plain), [{ Y: [12] }, { t2: [5] }, { Y: [19] }])
  })

  t.test('the response cache is neither read nor written', async (t) => {
    for (let round = 0; round < 2; round++) {
      t.same(await ask('cached', row(1), 't1'), { t1: [2] })
      t.same(await ask('cached', row(1)), { Y: [12] })
    }
    t.match(statistics('cached').inference_stats, { cache_hit: { count: 1 }, cache_miss: { count: 1 } })
  })

  t.test("it takes one of the ensemble's permits", async (t) => {
    const first = infer('limited', { X: row(1) })
    await held.holds(1)
    await t.rejects(
      infer('limited', { X: row(2) }, { outputs: ['t1'], timeoutUs: 1 }),
      /at the entrance of ensemble 'limited'/,
    )
    held.open()
    t.same(values(await first), [2])
  })

  t.test('with explain', async (t) => {
    const { parameters } = await infer('nest', { X: row(1) }, { outputs: ['line/t1'], parameters: { explain: true } })
    const { calls } = JSON.parse(parameters.explain)
    t.match(
      [calls.length, calls[0].calls.length, calls[0]],
      [1, 1, { model: 'line', version: 1, calls: [{ model: 'one' }] }],
    )
  })

  t.test('a reload of a step is followed', async (t) => {
    const { config, files } = onnx(addGraph(20))
    writeModel(modelRepository, 'ten', config, files)
    await runtime.control.load('ten')
    t.same(await ask('nest', row(0), 'line/t2'), { 'line/t2': [21] })
  })
})

t.test('without the flag, an inner name is refused as any other', async (t) => {
  const { infer } = await serve(t, { one: MODELS.one, line: ensemble(pipe('one', 'one')) })
  for (const name of ['t1', 'X', 'nothing']) {
    const { message } = await infer('line', { X: row(1) }, { outputs: [name] }).catch((error) => error)
    t.equal(message, `unexpected inference output '${name}' for model 'line', which has 'Y'`)
  }
})
