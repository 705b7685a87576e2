// A model can end its own process, and nothing else.
import { execFileSync } from 'node:child_process'
import { renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { Graph } from '../../../scripts/onnx/graph.ts'
import { controlled } from './control-support.ts'
import { script } from './python-support.ts'
import { addGraph, javascript, loopGraph, onnx, repository, row, serve, tensor, until, values } from './support.ts'

const ON_CPU = 'instance_group { kind: KIND_CPU count: 2 }'
const outcome = (answer) => answer.then(values, ({ code, message }) => `${code} ${message}`)
const hostOf = (runtime, name) => runtime.workers().find(({ models }) => models.includes(`${name}:1`))

async function killHost(runtime, name) {
  const { id } = hostOf(runtime, name)
  process.kill(id, 'SIGKILL')
  await until(() => hostOf(runtime, name)?.id !== id)
}

/** Y = X / -1, which for the lowest INT32 is a SIGFPE on x86. */
function divider(extra) {
  const graph = new Graph()
  const x = graph.input('X', 'INT32', [-1, 1])
  graph.output('Y', 'INT32', [-1, 1], graph.node('Div', [x, graph.input('D', 'INT32', [-1, 1])]))
  const int = (name) => tensor(name, 'INT32')
  return onnx(graph.serialize(), { inputs: [int('X'), int('D')], outputs: [int('Y')], extra: `${ON_CPU} ${extra}` })
}

t.test('a crash in ONNX Runtime fails only the request that caused it', { skip: process.arch !== 'x64' }, async (t) => {
  const batcher = 'dynamic_batching { preferred_batch_size: 3 max_queue_delay_microseconds: 60000000 }'
  const { runtime, infer } = await serve(t, { divide: divider(batcher), loop: onnx(loopGraph(), { extra: ON_CPU }) })
  for (const isShared of [true, false]) {
    const beside = outcome(infer('loop', { X: row(100_000) }))
    const batch = [6, -(2 ** 31), 8].map((x) => outcome(infer('divide', { X: row(x), D: row(-1) })))
    t.match(await Promise.all(batch), [[-6], /^INTERNAL the worker that ran model 'divide' died: .*SIGFPE/, [-8]])
    t.same(await beside, [100_000])
    t.equal(hostOf(runtime, 'divide').id === hostOf(runtime, 'loop').id, isShared)
  }
})

t.test('a JavaScript model that exhausts its heap fails that request, and is replaced', async (t) => {
  const { NODE_OPTIONS = '' } = process.env
  t.teardown(() => void (process.env.NODE_OPTIONS = NODE_OPTIONS))
  process.env.NODE_OPTIONS = '--max-old-space-size=64'
  const source =
    'export function execute({ inputs: { X } }) { for (const a = []; X.data[0]; ) a.push(1.5); return { Y: X } }'
  const { infer } = await serve(t, { m: javascript(source) })
  t.match(await Promise.all([1, 0].map((x) => outcome(infer('m', { X: row(x) })))), [
    /^INTERNAL .* died: .*memory/s,
    [0],
  ])
})

t.test('endless runs hold up no other model and no load, and stop when their clients leave', async (t) => {
  const { runtime, infer, control, write } = await controlled(
    t,
    { loop: onnx(loopGraph()) },
    { modelControlMode: 'explicit', loadModels: ['*'] },
  )
  for (const model of ['first', 'second']) {
    const endless = [1, 2].map(() => infer('loop', { X: row(1e15) }))
    write(`${model}/1/model.onnx`, addGraph())
    await control.load(model, {})
    t.same(await outcome(infer(model, { X: row(1) })), [2])
    for (const request of endless) request.cancel()
    t.same(await outcome(infer('loop', { X: row(3) })), [3])
  }
  t.equal(hostOf(runtime, 'loop').restarts, 0)
})

t.test('a sequence whose state is in the arena goes on after its host has died', async (t) => {
  const graph = new Graph()
  const sum = graph.node('Add', [graph.input('X', 'FP32', [-1, 1]), graph.input('before', 'FP32', [-1, 1])])
  for (const name of ['Y', 'after']) graph.output(name, 'FP32', [-1, 1], sum)
  const state = 'state { input_name: "before" output_name: "after" data_type: TYPE_FP32 dims: 1 }'
  const extra = `instance_group { count: 1 } sequence_batching { max_sequence_idle_microseconds: 60000000 ${state} }`
  const { runtime, infer } = await serve(t, { m: onnx(graph.serialize(), { extra }) })
  const send = (id, x, flags) => outcome(infer('m', { X: row(x) }, { sequence: { id, ...flags } }))
  t.same(await send(1, 5, { start: true }), [5])
  await killHost(runtime, 'm')
  t.same(await Promise.all([send(1, 2, { end: true }), send(2, 1, { start: true, end: true })]), [[7], [1]])
})

t.test('a file that is edited while the next host starts does not change the answers', async (t) => {
  const { runtime, ask, write } = await controlled(t, { m: onnx(addGraph(1)) })
  await killHost(runtime, 'm')
  write('m/1/model.onnx', addGraph(2))
  await until(() => hostOf(runtime, 'm').state === 'idle')
  t.equal(await ask('m'), 1)
})

t.test('a large file that is replaced still loads as it was, and one that is overwritten is refused', async (t) => {
  const large = (amount) =>
    Buffer.concat([addGraph(amount), Buffer.of(0x32, 0x80, 0x80, 0x80, 0x05), Buffer.alloc(10 * 2 ** 20, 'a')])
  const { runtime, ask, says, write, modelRepository } = await controlled(t, {
    moved: onnx(large(1)),
    written: onnx(large(1)),
  })
  write('moved/next', large(2))
  renameSync(join(modelRepository, 'moved/next'), join(modelRepository, 'moved/1/model.onnx'))
  write('written/1/model.onnx', large(2))
  await killHost(runtime, 'moved')
  t.equal(await ask('moved'), 1)
  await says('written', /model\.onnx has changed since this version was loaded/)
})

t.test("a JavaScript model's replacement refuses changed settings, and then keeps no program alive", async (t) => {
  const m = javascript('export const execute = () => process.exit(1)')
  const modelRepository = repository(t, { m: { ...m, files: { ...m.files, '1/k.json': '1' } } })
  const program = `import { Consort } from 'consort'
    const consort = await Consort.open({ modelRepository: process.argv[1] })
    ;(await import('node:fs')).writeFileSync(process.argv[1] + '/m/1/k.json', '2')
    for (const _ of [0, 1]) await consort.infer('m', { X: { shape: [1, 1], data: [0] } }).catch(console.log)`
  const output = execFileSync(process.execPath, ['--input-type=module', '-e', program, modelRepository])
  t.match(String(output), /exited with code 1.*k\.json has changed since this version was loaded/s)
})

t.test("a Python model's replacement refuses changed code, but not the files that the model writes", async (t) => {
  const setup = 'open(args["model_repository"] + "/cache.npy", "a").write("more")'
  const m = script('return x + 1', { setup, extra: 'instance_group { kind: KIND_CPU count: 2 }' })
  const { runtime, ask, says, modelRepository } = await controlled(t, { m })
  await killHost(runtime, 'm')
  await until(() => runtime.workers().every(({ state }) => state === 'idle'))
  writeFileSync(join(modelRepository, 'm/1/model.py'), m.files['1/model.py'].replace('x + 1', 'x + 2'))
  await killHost(runtime, 'm')
  await says('m', /lost 1 of its 2 workers: .*model\.py has changed since this version was loaded/)
  t.same(await Promise.all([0, 0, 0, 0].map((x) => ask('m', x))), [1, 1, 1, 1])
})

t.test('a batch that fails though its requests do not is logged and counted', async (t) => {
  const graph = new Graph()
  graph.output('Y', 'FP32', [-1, 1], graph.node('Unique', [graph.input('X', 'FP32', [-1, 1])], { axis: 0 }))
  const extra = 'dynamic_batching { preferred_batch_size: 2 max_queue_delay_microseconds: 60000000 }'
  const { runtime, infer, log } = await serve(t, { m: onnx(graph.serialize(), { extra }) })
  t.same(await Promise.all([1, 1].map((x) => outcome(infer('m', { X: row(x) })))), [[1], [1]])
  t.match(
    log.find(({ level }) => level === 'warn'),
    { message: /a batch of model 'm' failed, but its requests succeeded/ },
  )
  t.match(runtime.metrics().find(({ name }) => name === 'consort_batch_retries_total').series, [[{ model: 'm' }, 1]])
})
