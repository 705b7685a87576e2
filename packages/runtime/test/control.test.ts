import { existsSync, readdirSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { Consort } from '@consort/runtime'
import t from 'tap'
import { adder, adding, controlled, EXPLICIT, script } from './control-support.ts'
import { addGraph, ensemble, gate, javascript, onnx, pipe, repository, row, tensor, until } from './support.ts'

const json = (more) =>
  JSON.stringify({
    max_batch_size: 8,
    input: [{ name: 'X', data_type: 'TYPE_FP32', dims: [1] }],
    output: [{ name: 'Y', data_type: 'TYPE_FP32', dims: [1] }],
    ...more,
  })

t.test('ensembles bring their steps, go with them, and come back', async (t) => {
  const models = {
    a: onnx(addGraph(1)),
    b: onnx(addGraph(2)),
    inner: ensemble(pipe('a', 'b')),
    top: ensemble(pipe('inner')),
  }
  const { control, runtime, ask, rows, says, loads, write } = await controlled(t, models, {
    modelControlMode: 'explicit',
  })
  t.same(await control.index(), [{ name: 'a' }, { name: 'b' }, { name: 'inner' }, { name: 'top' }])
  await Promise.all([control.load('top'), control.load('b'), control.load('top')])
  t.equal(await ask('top'), 3)
  t.same(['a', 'b', 'inner', 'top'].map(loads), [1, 1, 1, 1])

  await control.unload('a')
  await t.rejects(ask('top'), { code: 'UNAVAILABLE', message: /lacks a step/ })
  t.match(await rows('inner'), [{ reason: /needs model 'a', which has been unloaded/ }])
  await t.rejects(ask('a'), { code: 'NOT_FOUND', message: /has no available versions/ })
  t.ok(await runtime.allModelsReady())
  await control.load('a')
  t.equal(await ask('top'), 3)

  write('b/config.pbtxt', adder(0, { inputs: [tensor('Z')] }).config)
  write('b/1/model.mjs', adding(0))
  await control.load('b')
  await says('inner', /'X'/)
  await t.rejects(ask('top'), { code: 'UNAVAILABLE' })
  t.notOk(await runtime.allModelsReady())
  write('b/config.pbtxt', models.b.config)
  await control.load('b')
  t.equal(await ask('top'), 3)

  await control.unload('a')
  await control.load('top')
  await control.unload('top', true)
  t.same(
    (await control.index(true)).map(({ name }) => name),
    ['b'],
    'a step that was asked for by name stays',
  )
  await says('a', /^unloaded$/)
  t.same(await rows('a'), [{ name: 'a', version: '1', state: 'UNAVAILABLE', reason: 'unloaded' }])
  await control.unload('nobody')
  await t.rejects(control.load('nobody'), { code: 'INTERNAL', message: /failed to poll from model repository/ })
  await t.rejects(control.load('../b'), { code: 'INVALID_ARG' })
})

t.test('a request keeps its versions, and the ensemble its permits', async (t) => {
  const held = gate(t)
  const models = {
    first: javascript(held.source, { extra: 'instance_group { count: 2 }' }),
    last: adder(1),
    other: adder(1),
    inner: ensemble(pipe('last')),
    top: ensemble(pipe('first', 'inner'), { maxInflightRequests: 1 }),
    caller: javascript(`export const execute = async ({ inputs }, { infer }) => (await infer('top', inputs)).outputs`),
  }
  const { control, runtime, ask, rows, write, statistics } = await controlled(t, models, EXPLICIT)
  const running = () => runtime.workers().flatMap(({ models }) => models)
  const old = ask('caller', 10)
  await held.holds(1)
  for (const name of ['last', 'other']) write(`${name}/2/model.mjs`, adding(2))
  await Promise.all([control.load('last'), control.load('other')])
  await until(() => !running().includes('other:1'))
  t.match(await rows('last'), [
    { version: '1', state: 'UNLOADING' },
    { version: '2', state: 'READY' },
  ])

  const young = ask('top', 20)
  t.equal(runtime.model('top').loaded.servable.entrance.inside.size, 1)
  await ask('other')
  t.same(held.running, [10])
  await control.unload('top')
  held.open()
  t.same([await old, await young], [11, 22])
  await until(() => !running().includes('last:1'))
  t.equal(statistics('first').inference_count, 2)
})

t.test('no request fails while steps are reloaded, and nothing is left behind', async (t) => {
  const models = { a: onnx(addGraph(0)), b: onnx(addGraph(0)), js: adder(0), top: ensemble(pipe('a', 'b', 'js')) }
  const { control, runtime, ask, write } = await controlled(t, models, EXPLICIT)
  const count = (folder) => (existsSync(folder) ? readdirSync(folder).length : 0)
  const counts = () => [
    count('/proc/self/task'),
    count('/proc/self/fd'),
    runtime.model('top').loaded.servable.context.arena.countOwners(),
    runtime.workers().flatMap(({ models }) => models).length,
  ]
  const reload = async (round) => {
    write('b/1/model.onnx', addGraph(round))
    if (round % 6 === 0) write('js/1/model.mjs', adding(0))
    await control.load('top')
    t.equal(await ask('top'), round)
  }
  const before = counts()
  let isOver = false
  const clients = Array.from({ length: 4 }, async () => {
    for (let last = 0; !isOver; await sleep(1)) {
      const y = await ask('top')
      if (y < last) t.fail(`${y} came after ${last}`)
      last = y
    }
  })
  for (let round = 1; round <= 30; round++) await reload(round)
  isOver = true
  await Promise.all(clients)
  await until(
    () => counts().every((now, at) => now <= before[at]),
    `threads, descriptors, arena owners and sessions: ${before}`,
  )
})

t.test('overrides', async (t) => {
  const { control, runtime, ask, rows } = await controlled(t, { a: onnx(addGraph(1)) }, EXPLICIT)
  const scratch = repository(t)
  const { TMPDIR } = process.env
  process.env.TMPDIR = scratch
  t.teardown(() => (TMPDIR ? (process.env.TMPDIR = TMPDIR) : delete process.env.TMPDIR))

  await control.load('a', { config: json({ max_batch_size: 3 }) })
  t.equal(runtime.model('a').config.maxBatchSize, 3)
  await t.rejects(control.load('a', { config: json({ max_batch: 3 }) }), { message: /max_batch/ })
  await t.rejects(control.load('a', { files: { '1/model.onnx': addGraph() } }), { message: /'config'/ })
  for (const path of ['../x', '1/../../x', '/x', '']) {
    await t.rejects(control.load('a', { config: json({}), files: { [path]: addGraph() } }), { message: /inside/ })
  }
  await t.rejects(
    control.load('sent', { config: json({}), files: { '1/model.onnx': Buffer.from('no') } }),
    /load failed/,
  )
  t.same(readdirSync(scratch), [])
  t.ok(await runtime.allModelsReady())
  await control.load('sent', { config: json({}), files: { '7/model.onnx': addGraph(5) } })
  t.equal(await ask('sent'), 5)
  await control.unload('sent')
  await until(async () => (await rows('sent'))[0].state === 'UNAVAILABLE')
  t.same(readdirSync(scratch), [])
  await control.load('a')
  t.equal(runtime.model('a').config.maxBatchSize, 8)
})

t.test('a load that hangs holds up nothing else, not even closing', async (t) => {
  const models = { a: onnx(addGraph(1)), b: onnx(addGraph(2)), slow: javascript('for (;;);') }
  const { control, runtime, ask, rows } = await controlled(t, models, { ...EXPLICIT, loadModels: ['a'] })
  const refused = t.rejects(control.load('slow'), { code: 'UNAVAILABLE', message: /given up/ })
  await until(() => runtime.workers().some(({ models }) => models.includes('slow:1')))
  t.same(await rows('slow'), [{ name: 'slow', version: '1', state: 'LOADING' }])
  await control.load('b')
  t.same([await ask('a'), await ask('b')], [1, 2])
  await runtime.close()
  await refused
})

t.test('Python controls models, from initialize and from execute', async (t) => {
  const boss = script({
    head: `CONFIG, CODE = ${JSON.stringify(json({ backend: 'javascript' }))}, b${JSON.stringify(adding(1))}`,
    initialize: 'assert not pb.is_model_ready("a"); pb.load_model("a"); assert pb.is_model_ready("a", "1")',
    execute: 'pb.unload_model("a"); pb.load_model("sent", CONFIG, {"file:1/model.mjs": CODE}); y = x',
  })
  const vain = script({ initialize: 'pb.load_model("vain")' })
  const options = { ...EXPLICIT, loadModels: ['boss'], modelLoadThreadCount: 1 }
  const { control, ask } = await controlled(t, { a: onnx(addGraph(1)), boss, vain }, options)
  t.equal(await ask('a'), 1)
  await ask('boss')
  await t.rejects(ask('a'), { code: 'NOT_FOUND' })
  t.equal(await ask('sent'), 1)
  await t.rejects(control.load('vain'), /would wait for itself/)
})

t.test('the embedding API, a named config, retries and several repositories', async (t) => {
  const a = onnx(addGraph(1))
  a.files['configs/small.pbtxt'] = onnx(addGraph(1), { maxBatchSize: 2 }).config
  const flaky = javascript(`import { existsSync, writeFileSync } from 'node:fs'
    const tried = new URL('tried', import.meta.url)
    if (!existsSync(tried)) throw (writeFileSync(tried, ''), new Error('not yet'))
    ${adding(1)}`)
  const modelRepository = [repository(t, { a, twin: a }), repository(t, { 'flaky.v2': flaky, twin: a })]
  const options = { modelRepository, modelControlMode: 'explicit', modelConfigName: 'small', modelLoadRetryCount: 1 }
  const consort = await Consort.open(options)
  t.teardown(() => consort.close())
  await Promise.all([consort.load('a'), consort.load('flaky.v2')])
  t.equal(consort.modelConfig('a').max_batch_size, 2)
  await t.rejects(consort.load('twin'), /also in/)
  await consort.unload('a')
  t.match(await consort.index(), [{ state: /UN/ }, { name: 'flaky.v2', state: 'READY' }, { reason: /also in/ }])
  await t.rejects(Consort.open({ ...options, loadModels: ['absent'] }), /absent.*no repository has it/)
  await t.rejects(Consort.open({ ...options, loadModels: ['*', 'a'] }), /must be the only/)
  await t.rejects(Consort.open({ modelRepository, loadModels: ['a'] }), /needs --model-control-mode/)
})

t.test('a call that is refused to a script does not keep its callee loaded', async (t) => {
  const late = javascript(`export async function execute({ inputs, signal }, { infer, log }) {
    log.info('waiting')
    await new Promise((resolve) => signal.addEventListener('abort', resolve))
    return (await infer('callee', inputs)).outputs
  }`)
  const { control, infer, runtime, log, rows } = await controlled(t, { late, callee: onnx(addGraph(1)) }, EXPLICIT)
  const request = infer('late', { X: row(1) })
  await until(() => log.some(({ message }) => message === 'waiting'))
  request.cancel()
  await t.rejects(request, { code: 'CANCELLED' })
  await until(() => runtime.memoryStatus().requests === 0)
  await control.unload('callee')
  await until(async () => (await rows('callee'))[0].state === 'UNAVAILABLE', 'the callee to be freed')
})

t.test('the index and the probes tell of workers that an edit keeps from being replaced', async (t) => {
  const source = `export const execute = ({ inputs: { X } }) => (X.data[0] < 0 ? process.exit(1) : { Y: X })`
  const models = {
    step: javascript(source, { extra: 'instance_group { count: 2 }' }),
    inner: ensemble(pipe('step')),
    top: ensemble(pipe('inner')),
  }
  const { control, runtime, ask, rows, says, gives, write } = await controlled(t, models, EXPLICIT)
  const states = async () => (await control.index()).map(({ state }) => state).join()

  write('step/1/model.mjs', source.replace('Y: X', 'Y: { shape: [1, 1], data: [7] }'))
  await t.rejects(ask('step', -1), /died/)
  await says('top', /^model 'step' has lost 1 of its 2 workers: .*model.mjs has changed since this version was loaded/)
  t.equal(await states(), 'READY,READY,READY')
  t.ok(await runtime.allModelsReady())

  await t.rejects(ask('step', -1), /died/)
  await says('top', /^model 'step' has no live instance: .*model.mjs has changed since this version was loaded/)
  t.equal(await states(), 'UNAVAILABLE,UNAVAILABLE,UNAVAILABLE')
  t.same(await control.index(true), [])
  t.same([await runtime.allModelsReady(), await runtime.model('top').isReady()], [false, false])

  write('step/1/model.mjs', source)
  await gives('top', 0)
  await until(async () => (await rows('top'))[0].reason === undefined, 'both workers to be back')
  t.equal(await states(), 'READY,READY,READY')
})
