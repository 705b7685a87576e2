// The runtime is handed a list of GPUs. None is real, so this shows placement and not that CUDA computes.
import t from 'tap'
import { Worker } from '../../backends/dist/pool/worker.js'
import { addGraph, ensemble, javascript, onnx, pipe, row, serve, until, values } from './support.ts'

const ON_GPUS = { extra: 'instance_group { kind: KIND_GPU gpus: [0, 2] count: 2 }' }
const TELLS_DEVICE = `let id
  export const initialize = ({ device }) => void (id = device.id)
  export const execute = ({ inputs }) => inputs.X.data[0] ? process.exit(1) : { Y: { shape: [1, 1], data: [id] } }`
const machine = { gpus: [0, 1, 2], hasCudaProvider: true }

t.test('each worker is pinned to its device, and so is its replacement', async (t) => {
  const { runtime, infer, log } = await serve(t, { m: javascript(TELLS_DEVICE, ON_GPUS) }, { machine })
  const devices = () => runtime.workers().map(({ device }) => device)
  t.same(devices(), ['gpu:0', 'gpu:2', 'gpu:0', 'gpu:2'])
  t.same(
    log.filter(({ worker }) => worker).map(({ device }) => device),
    devices(),
  )
  t.match(runtime.model('m').config.json.instance_group, [{ kind: 'KIND_GPU', gpus: [0, 2], count: 2 }])
  const answers = await Promise.all([0, 0, 0, 0].map((x) => infer('m', { X: row(x) })))
  t.same(
    answers.flatMap((result) => values(result)),
    [0, 2, 0, 2],
  )
  await t.rejects(infer('m', { X: row(1) }))
  t.same(devices(), ['gpu:0', 'gpu:2', 'gpu:0', 'gpu:2'])
})

t.test('--gpus limits the server', async (t) => {
  const { runtime } = await serve(t, { m: javascript(TELLS_DEVICE) }, { machine, gpus: [1] })
  t.same(
    runtime.workers().map(({ device }) => device),
    ['gpu:1'],
  )
  await t.rejects(serve(t, {}, { machine, gpus: [1, 3] }), /--gpus names 3, but this machine has only 0, 1, 2/)
})

t.test('with no GPU, KIND_GPU runs on the CPU with one warning, unless devices are strict', async (t) => {
  const models = { m: onnx(addGraph(), ON_GPUS) }
  const { infer, log } = await serve(t, models)
  t.same(values(await infer('m', { X: row(1) })), [2])
  t.same(
    log.filter(({ level }) => level === 'warn').map(({ line }) => line),
    [5],
  )
  await t.rejects(serve(t, models, { strictDevices: true }), /config\.pbtxt:5.*no GPUs are available/)
})

t.test('an ONNX session on a GPU asks for CUDA, and never falls back in silence', async (t) => {
  const models = { m: onnx(addGraph(), { extra: 'instance_group { kind: KIND_GPU gpus: 99 }' }) }
  await t.rejects(
    serve(t, models, { machine: { gpus: [99], hasCudaProvider: true } }),
    /version 1 failed to load: .*(cuda|providers_shared)/is,
  )
})

t.test('ONNX steps merge on the GPU that they share, and not across GPUs', async (t) => {
  // The sessions are made on the CPU, after a note of the GPU that each asked for.
  const asked = new Map()
  const { open } = Worker.prototype
  t.teardown(() => void (Worker.prototype.open = open))
  Worker.prototype.open = function (model, label, source) {
    const onCpu = (step) => {
      asked.set(label, step.options.executionProviders[0].deviceId)
      return { ...step, options: { ...step.options, executionProviders: ['cpu'] } }
    }
    return open.call(this, model, label, source.steps ? { ...source, steps: source.steps.map(onCpu) } : onCpu(source))
  }

  const on = (gpus) => onnx(addGraph(), { extra: `instance_group { kind: KIND_GPU gpus: [${gpus}] }` })
  const extra = 'parameters { key: "merge_steps" value { string_value: "true" } }'
  const models = { a: on(1), b: on(1), c: on(2), wide: on([0, 2]) }
  const ensembles = { e: ensemble(pipe('a', 'b', 'c')), asking: ensemble(pipe('wide', 'c'), { extra }) }
  const { runtime, infer, statistics } = await serve(t, { ...models, ...ensembles }, { machine })
  const isMerged = (name) => statistics(name).estimated_execution_count > 0
  await until(async () => (await infer('e', { X: row(1) }), isMerged('a')))
  t.same(['a', 'b', 'c'].map(isMerged), [true, true, false])
  t.same(values(await infer('e', { X: row(1) })), [4])

  await until(async () => (await infer('asking', { X: row(1) }), isMerged('wide')))
  t.same(
    runtime
      .workers()
      .map(({ device, models }) => `${device} ${models.toSorted()}`)
      .sort(),
    ['gpu:0 wide:1', 'gpu:1 a:1,b:1', 'gpu:1 a:1,b:1', 'gpu:2 c:1', 'gpu:2 c:1', 'gpu:2 wide:1', 'gpu:2 wide:1+c:1'],
  )
  t.match(Object.fromEntries(asked), { 'a:1': 1, 'b:1': 1, 'c:1': 2, 'wide:1+c:1': 2 })
})

t.test('a lone request to a large model goes to the instance that has every core', async (t) => {
  const open = t.capture(Worker.prototype, 'open', Worker.prototype.open)
  const { config, files } = onnx(addGraph(), { extra: 'instance_group { count: 3 }' })
  const m = { config, files: { ...files, '1/ballast': Buffer.alloc(5 * 2 ** 20) } }
  const { runtime, infer } = await serve(t, { m }, { machine: { cores: 6 } })
  t.same(
    open().map(({ args }) => args[2].options.intraOpNumThreads),
    [6, 2, 2],
  )
  await Promise.all([1, 2, 3].map((x) => infer('m', { X: row(x) })))
  const lone = infer('m', { X: row(1) })
  t.same(
    runtime.workers().map(({ state }) => state),
    ['busy', 'idle', 'idle'],
  )
  await lone
})
