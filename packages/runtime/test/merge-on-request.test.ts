// Ensembles that set `merge_steps`.
import t from 'tap'
import { Graph } from '../../../scripts/onnx/graph.ts'
import { decodeModel, encodeModel } from '../../backends/src/onnx/merge/format.ts'
import { adder, controlled, EXPLICIT } from './control-support.ts'
import { addGraph, ensemble, loopGraph, onnx, pipe, row, serve, tensor, until, values } from './support.ts'

const ANY = { inputs: [tensor('X', 'FP32', [-1])], outputs: [tensor('Y', 'FP32', [-1])] }
const count = (instances) => `instance_group { count: ${instances} }`
const setting = (value, key = 'merge_steps') => `parameters { key: "${key}" value { string_value: "${value}" } }`
const asking = (...models) => ensemble(pipe(...models), { ...ANY, extra: setting(true) })

const small = (bytes, spec = {}) => onnx(bytes, { ...ANY, extra: count(1), ...spec })
const add = (amount, spec = {}) => small(addGraph(amount, [-1, -1]), spec)
/** The size of its folder gives it workers of its own. */
const large = ({ config, files }) => ({ config, files: { ...files, '1/ballast': Buffer.alloc(5 * 2 ** 20) } })

function unary(build) {
  const graph = new Graph()
  graph.output('Y', 'FP32', [-1, -1], build(graph, graph.input('X', 'FP32', [-1, -1])))
  return graph.serialize()
}

function edited(bytes, edit) {
  const model = decodeModel(bytes)
  edit(model)
  return encodeModel(model)
}

/** Y = X + amount, where the amount is in a file of its own. */
function external(amount) {
  const { config, files } = small(
    edited(addGraph(0, [-1, -1]), ({ graph }) => {
      const [{ name }] = graph.initializers
      const externalData = [{ key: 'location', value: 'w.bin' }]
      graph.initializers = [{ name, shape: [], elementType: 1, isExternal: true, externalData }]
    }),
  )
  return { config, files: { ...files, '1/w.bin': Buffer.from(Float32Array.of(amount).buffer) } }
}

const estimated = ({ statistics }, name) => statistics(name).estimated_execution_count ?? 0
const mergedWorkers = ({ runtime }) => runtime.workers().filter(({ models }) => models[0]?.includes('+'))
const warnings = ({ log }, name) => log.filter(({ level, model }) => level === 'warn' && model === name)

/** Calls an ensemble until its step `model` has run merged once more. */
async function untilMerged(server, name, model, X = row(1)) {
  const before = estimated(server, model)
  await until(async () => (await server.infer(name, { X }), estimated(server, model) > before), `${name} to merge`)
}

t.test('large steps run merged, with the errors and the counts of the steps', async (t) => {
  // Its width depends on the data: it gives the places of the elements that are not 0.
  const places = (g, x) => {
    const flat = g.node('Reshape', [x, g.constant('INT64', [1], [-1])])
    const zeros = g.node('ReduceMin', [g.node('Sub', [x, x])], { axes: [1] })
    return g.node('Add', [zeros, g.node('Cast', [g.node('NonZero', [flat])], { to: 1 })])
  }
  const lookUp = (g, x) => g.node('Gather', [g.constant('FP32', [3], [10, 20, 30]), g.node('Cast', [x], { to: 7 })])
  const server = await serve(t, {
    a: large(small(unary(places), { extra: count(3) })),
    b: large(small(unary(lookUp), { extra: count(2) })),
    c: add(1, { inputs: [tensor('X', 'FP32', [2])], extra: count(2) }),
    e: asking('a', 'b', 'c'),
    twin: asking('a', 'b', 'c'),
    silent: ensemble(pipe('a', 'b', 'c'), ANY),
  })
  const { infer, statistics, runtime } = server
  const series = () => runtime.metrics().find(({ name }) => name === 'consort_estimated_executions_total').series
  const stats = () => ['a', 'b', 'c'].map((name) => statistics(name))
  t.notOk('estimated_execution_count' in statistics('a'))
  t.same(series(), [])

  // A bad request proves nothing, and does not keep a later one from doing so.
  await until(async () => {
    await infer('e', { X: row(0, 0, 1, 1) }).catch(() => {})
    return server.log.some(({ message }) => message.startsWith('cannot merge a, b, c yet'))
  })
  await untilMerged(server, 'e', 'b', row(1, 1))
  t.same(
    mergedWorkers(server).map(({ models }) => models),
    [['a:1+b:1+c:1'], ['a:1+b:1+c:1']],
    'two ensembles share as many sessions as the least count',
  )

  const before = stats()
  const grew = (read) => stats().map((now, at) => read(now) - read(before[at]))
  t.same(values(await infer('e', { X: row(0, 5, 5) })), [21, 31])
  t.same(values(await infer('twin', { X: row(5, 0, 5, 0) })), [11, 31])
  t.ok(grew(({ inference_stats }) => inference_stats.compute_infer.ns).every((ns) => ns > 0))
  t.same(values(await infer('silent', { X: row(0, 5, 5) })), [21, 31])
  await t.rejects(infer('e', { X: row(0, 0, 1, 1) }), /step 2 \('b'\): model 'b' failed: .*out of data bounds/)
  await t.rejects(infer('e', { X: row(1, 1, 1) }), /step 3 \('c'\), reading tensor 't2': unexpected shape/)
  const counts = {
    estimated: grew((model) => model.estimated_execution_count),
    executions: grew((model) => model.execution_count),
    failures: grew((model) => model.inference_stats.fail.count),
  }
  t.same(counts, { estimated: [2, 2, 2], executions: [5, 4, 3], failures: [0, 1, 1] })
  t.same(
    series().map(([{ model }, value]) => [model, value]),
    stats().map((model) => [model.name, model.estimated_execution_count]),
  )

  const rows = Array.from({ length: 60 }, (_, at) => [1, 1, 1].with(at % 3, 0))
  const running = rows.map((X) => infer('e', { X: row(...X) }))
  running[0].cancel()
  t.same(
    (await Promise.all(running.slice(1))).map((answer) => values(answer)),
    rows.slice(1).map((X) => [11, 21, 31].filter((_, at) => X[at])),
  )
  t.same(warnings(server, 'e'), [])
})

t.test('loops, external data and old files merge, after a step that does not', async (t) => {
  const old = edited(addGraph(1000, [-1, -1]), (model) => {
    const type = { tensor: { elementType: 1, shape: { axes: [] } } }
    model.graph.inputs.push({ name: model.graph.initializers[0].name, type })
    model.irVersion = 3
  })
  const server = await serve(t, {
    script: adder(1),
    loop: onnx(loopGraph(), { extra: count(1) }),
    ten: large(external(10)),
    hundred: external(100),
    old: small(old),
    e: asking('script', 'loop', 'ten', 'hundred', 'loop', 'old'),
  })
  await untilMerged(server, 'e', 'ten')
  const before = estimated(server, 'loop')
  t.same(values(await server.infer('e', { X: row(2) })), [1113])
  t.equal(estimated(server, 'loop'), before + 2)
})

t.test('a merge outlives its worker, and follows its steps', async (t) => {
  const threads = new Map()
  const onThread = (thread) => threads.set(thread.threadId, thread)
  process.on('worker', onThread)
  t.teardown(() => process.off('worker', onThread))
  const server = await controlled(t, { a: large(add(1)), b: large(add(2)), e: asking('a', 'b') }, EXPLICIT)
  const { ask, control, runtime, write } = server
  const hasEnded = ({ id }) => until(() => !runtime.workers().some((worker) => worker.id === id))
  await untilMerged(server, 'e', 'b')

  await threads.get(mergedWorkers(server)[0].id).terminate()
  t.equal(await ask('e'), 3, 'the steps serve meanwhile')
  await untilMerged(server, 'e', 'b')
  const [replacement] = mergedWorkers(server)
  t.equal(replacement.restarts, 1)

  write('b/1/model.onnx', addGraph(20, [-1, -1]))
  await control.load('b')
  await untilMerged(server, 'e', 'b')
  t.equal(await ask('e'), 21)
  await hasEnded(replacement)

  const [last] = mergedWorkers(server)
  await control.unload('e')
  await hasEnded(last)
})

t.test('an ensemble that cannot be merged gets one warning, and keeps its answers', async (t) => {
  const refused = {
    batched: [add(1, { extra: 'dynamic_batching {}' }), /model 'batched' has dynamic_batching/],
    script: [adder(1), /none of its ONNX steps reads from another/],
    older: [small(addGraph(1, [-1, -1]).with(-1, 16)), /operator sets differ: ai.onnx 17 and 16/],
    random: [small(unary((g, x) => g.node('Max', [x, g.node('RandomUniformLike', [x])]))), /RandomUniformLike/],
    // Only the comparison of the results can find this one.
    dropout: [
      small(
        unary((g, x) => {
          const many = g.node('Expand', [x, g.constant('INT64', [2], [1, 256])])
          const [, mask] = g.multiNode('Dropout', [many, g.constant('FP32', [], [0.5]), g.constant('BOOL', [], [1])], 2)
          const kept = g.node('Cast', [mask], { to: 1 })
          return g.node('Add', [many, g.node('Mul', [kept, g.node('Relu', [g.node('Neg', [x])])])])
        }),
      ),
      /one session gave other results/,
    ],
    edited: [add(1), /edited\/1\/model.onnx has changed since model 'edited' was loaded/],
  }
  const repository = { first: large(add(1)) }
  for (const [name, [model]] of Object.entries(refused)) {
    Object.assign(repository, { [name]: model, [`to_${name}`]: asking('first', name) })
  }
  const server = await controlled(t, repository, {})
  server.write('edited/1/model.onnx', addGraph(100, [-1, -1]))
  for (const [name, [, reason]] of Object.entries(refused)) {
    await until(async () => (await server.ask(`to_${name}`, -5), warnings(server, `to_${name}`).length > 0), name)
    t.equal(await server.ask(`to_${name}`, 2), await server.ask(name, 3))
    const [warning, ...more] = warnings(server, `to_${name}`)
    t.match(warning.message, reason)
    t.same(more, [])
  }
  t.equal(estimated(server, 'first'), 0)
  await until(() => server.runtime.workers().every(({ models }) => models.length > 0), 'their workers to end')
})

t.test('the flag wins over the parameter', async (t) => {
  const server = await serve(t, { m: large(add(1)), e: asking('m', 'm') }, { mergeSteps: false })
  t.same(values(await server.infer('e', { X: row(1) })), [3])
  t.equal(server.runtime.workers().length, 1)
})

t.test('false keeps small steps apart in that ensemble alone', async (t) => {
  const server = await serve(t, {
    m: add(1),
    off: ensemble(pipe('m', 'm'), { ...ANY, extra: setting(false) }),
    on: ensemble(pipe('m', 'm'), ANY),
  })
  await untilMerged(server, 'on', 'm')
  const before = estimated(server, 'm')
  for (let calls = 0; calls < 300; calls++) await server.infer('off', { X: row(1) })
  t.equal(estimated(server, 'm'), before)
})

t.test('a bad value is an error, and a misspelt name a warning', async (t) => {
  const models = (extra) => ({ m: add(1), e: ensemble(pipe('m', 'm'), { ...ANY, extra }) })
  await t.rejects(serve(t, models(setting('yes'))), /parameter 'merge_steps' must be true or false, not 'yes'/)
  const server = await serve(t, models(setting(true, 'merge_step') + setting('x', 'owner')))
  const [warning, ...more] = warnings(server, 'e')
  t.match(warning.message, /'merge_step' has no effect on an ensemble.*'merge_steps'/)
  t.same(more, [])
})
