// What only a real GPU can show. `npm run test:gpu` runs it.
import { readFileSync } from 'node:fs'
import { discoverMachine } from '@consort/backends'
import t from 'tap'
import { Graph } from '../../../scripts/onnx/graph.ts'
import { addGraph, ensemble, onnx, pipe, row, serve, tensor, until, values } from './support.ts'

const machine = await discoverMachine()
const on = (gpus, more = '') => ({ extra: `instance_group { kind: KIND_GPU gpus: [${gpus}] count: 2 } ${more}` })
const librariesOf = (pid) => readFileSync(`/proc/${pid}/maps`, 'utf8')

t.test('each GPU has a host of its own, and so does its replacement', async (t) => {
  const models = Object.fromEntries(machine.gpus.map((id) => [`on${id}`, onnx(addGraph(), on(id))]))
  const cpu = onnx(addGraph(), { extra: 'instance_group { kind: KIND_CPU }' })
  const { runtime, infer } = await serve(
    t,
    { ...models, cpu, e: ensemble(pipe(...Object.keys(models), 'cpu')) },
    { machine },
  )
  const hostOf = (name) => runtime.workers().find(({ models }) => models.includes(`${name}:1`))
  for (const id of machine.gpus) {
    const { id: pid } = hostOf(`on${id}`)
    process.kill(pid, 'SIGKILL')
    await until(() => hostOf(`on${id}`)?.id !== pid)
    t.same(values(await infer('e', { X: row(0) })), [machine.gpus.length + 1])
    t.match(hostOf(`on${id}`), { device: `gpu:${id}`, restarts: 1 })
    t.match(librariesOf(hostOf(`on${id}`).id), 'libonnxruntime_providers_cuda.so')
  }
  for (const pid of [process.pid, hostOf('cpu').id]) t.notMatch(librariesOf(pid), 'libcuda.so')
})

t.test('a convolution runs through cuDNN, with any of the accelerators', async (t) => {
  const graph = new Graph()
  const operands = [graph.input('X', 'FP32', [-1, 1, 2, 2]), graph.constant('FP32', [1, 1, 2, 2], [1, 2, 3, 4])]
  graph.output('Y', 'FP32', [-1, 1, 1, 1], graph.node('Conv', operands))
  const tensors = { inputs: [tensor('X', 'FP32', [1, 2, 2])], outputs: [tensor('Y', 'FP32', [1, 1, 1])] }
  for (const accelerator of [
    'name: "cuda" parameters { key: "cudnn_conv_algo_search" value: "HEURISTIC" }',
    'name: "tensorrt" parameters { key: "precision_mode" value: "FP16" }',
  ]) {
    const optimization = `optimization { execution_accelerators { gpu_execution_accelerator { ${accelerator} } } }`
    const { runtime, infer } = await serve(
      t,
      { m: onnx(graph.serialize(), { ...tensors, ...on(0, optimization) }) },
      { machine },
    )
    const answers = [1, 2, 3, 4].map((x) => infer('m', { X: { shape: [1, 1, 2, 2], data: [x, x, x, x] } }).then(values))
    t.same((await Promise.all(answers)).flat().map(Math.round), [10, 20, 30, 40])
    t.match(librariesOf(runtime.workers()[0].id), /libcudnn|libnvinfer/)
  }
})
