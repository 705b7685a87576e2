// The runtime is handed a list of GPUs. None is real, so this shows placement and not that CUDA computes.
import t from 'tap'
import { addGraph, javascript, onnx, row, serve, values } from './support.ts'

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
