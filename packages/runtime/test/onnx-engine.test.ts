// The engine on the graphs that are easy to get wrong, beside Python's ONNX Runtime and onnxruntime-node's own binding.
import { execFileSync } from 'node:child_process'
import { readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { InferenceSession, Tensor } from 'onnxruntime-node'
import t from 'tap'
import { modelConfig } from '../../../scripts/generate.ts'
import { PYTHON } from '../../../scripts/python.ts'
import { readOnnxHeader } from '../../backends/dist/onnx/header.js'
import { parameters } from './python-support.ts'
import { addGraph, onnx, repository, row, serve, tensor, until, values } from './support.ts'

const folder = repository(t)
const fileOf = (model, name = 'model.onnx') => join(folder, model, '1', name)
const reference = fileURLToPath(new URL('onnx_reference.py', import.meta.url))
const cases = JSON.parse(execFileSync(PYTHON, [reference, folder], { encoding: 'utf8' }))
const inputs = [tensor('X', 'FP32', [2]), tensor('W', 'FP32', [2], { optional: true })]
writeFileSync(
  join(folder, 'defaulted/config.pbtxt'),
  modelConfig({ maxBatchSize: 4, inputs, outputs: [tensor('Y', 'FP32', [2])] }),
)
const { runtime, infer, log } = await serve(t, folder)

const isClose = ({ shape, data }, expected) =>
  String(shape) === String(expected.shape) && expected.data.every((y, at) => Math.abs(Number(data[at]) - y) < 2e-3)

t.test("it gives Python's answers, when a shape is new and when it has been seen", async (t) => {
  for (const { model, inputs, outputs } of [...cases, ...cases, ...cases]) {
    const answer = await infer(model, inputs)
    t.same(Object.keys(answer.outputs), Object.keys(outputs))
    for (const name in outputs) t.ok(isClose(answer.outputs[name], outputs[name]), `${name} of ${model}`)
  }
})

t.test("it gives the binding's answers", async (t) => {
  for (const { model, inputs } of cases.filter(({ model }) => ['attention', 'unique', 'external'].includes(model))) {
    const session = await InferenceSession.create(fileOf(model))
    const { Y } = await session.run({ X: new Tensor(Float32Array.from(inputs.X.data), inputs.X.shape) })
    t.ok(isClose((await infer(model, inputs)).outputs.Y, { shape: Y.dims, data: [...Y.data] }), model)
  }
})

t.test('an output is written in place only if its shape follows from those of the inputs', async (t) => {
  const known = ['attention', 'unique', 'reshaped', 'external'].map(
    (model) => readOnnxHeader(fileOf(model)).knownShapes,
  )
  t.same(known, [['Y', 'Same'], ['Z'], [], []])
})

t.test("scikit-learn's ZipMap is left out, and the rest is served", async (t) => {
  t.same(values(await infer('zipmap', { X: row(0.25, 0.75) }), 'label'), [1n])
  t.match(
    log.filter(({ level }) => level === 'warn'),
    [{ message: /output 'probabilities' is left out: .*`zipmap=False`/ }],
  )
  const listing = (name) => ({
    m: onnx(readFileSync(fileOf('zipmap')), {
      inputs: [tensor('X', 'FP32', [2])],
      outputs: [tensor(name, 'INT64', [1], { reshape: [] })],
    }),
  })
  t.same(
    (await serve(t, listing('label'))).log.filter(({ level }) => level === 'warn'),
    [],
  )
  await t.rejects(serve(t, listing('probabilities')), /output 'probabilities' is a sequence or map.*`zipmap=False`/)
})

t.test("a file in ONNX Runtime's own format loads, whatever its name", async (t) => {
  const { infer } = await serve(t, { m: { files: { '1/model.onnx': readFileSync(fileOf('unique', 'model.ort')) } } })
  t.same(values(await infer('m', { X: { shape: [4], data: [2, 2, 1, 1] } })), [1, 2])
})

t.test('StringNormalizer needs no locale', async (t) => {
  const { outputs } = await infer('lower', { X: { shape: [4], data: ['Ab', 'ÉΩ', 'c', 'D'] } })
  t.same(outputs.Y.data.map(String), ['ab', 'éω', 'c', 'd'])
})

t.test('a graph whose rows affect each other is not batched across requests unasked', async (t) => {
  const batchers = ['quantized', 'zipmap'].map((name) => Boolean(runtime.model(name).config.batching))
  t.same([...batchers, runtime.model('quantized').config.maxBatchSize], [false, true, 4])
})

t.test('weights that are overwritten or cut short change no answer, not even after a restart', async (t) => {
  const ask = async () => values(await infer('external', { X: { shape: [2], data: [100, 200] } }))
  const weights = fileOf('external', 'weights')
  for (const content of [Buffer.alloc(statSync(weights).size), '']) {
    writeFileSync(weights, content)
    t.same(await ask(), [1111, 1222])
  }
  writeFileSync(fileOf('external'), 'no model')
  process.kill(runtime.workers()[0].id, 'SIGKILL')
  await until(() => runtime.workers()[0].restarts === 1)
  t.same(await ask(), [1111, 1222])
})

t.test("Triton's parameters all load, and give the same answer", async (t) => {
  const accelerators = `optimization { graph { level: 2 } execution_accelerators {
    gpu_execution_accelerator { name: "cuda" parameters { key: "cudnn_conv_use_max_workspace" value: "0" } } } }`
  const settings = [
    { intra_op_thread_count: -1, inter_op_thread_count: -1 },
    { intra_op_thread_count: 3, execution_mode: 1, enable_mem_arena: 0, enable_mem_pattern: 1 },
    { 'memory.enable_memory_arena_shrinkage': 'cpu:0;gpu:0', 'session.use_device_allocator_for_initializers': 0 },
    { cudnn_conv_algo_search: 1, gpu_mem_limit: '18446744073709551615', arena_extend_strategy: 1 },
  ]
  const models = settings.map((one) => onnx(addGraph(), { extra: parameters(one) + accelerators }))
  const { infer, log } = await serve(t, { ...models })
  for (const name of [0, 1, 2, 1, 3, 2]) t.same(values(await infer(String(name), { X: row(1) })), [2])
  t.same(
    log.filter(({ level }) => level === 'warn'),
    [],
  )
})
