// Backends in Python that take whole batches, by way of one whose model file is a function of arrays.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { BACKENDS, defineAdapter } from '@consort/backends'
import t from 'tap'
import { modelConfig } from '../../../scripts/generate.ts'
import { add, ANY, ROW_BYTES, rows, WHEN_FULL, WIDE, wide } from './gpu-models.ts'
import { needsGpus, onGpu, serveOnGpus } from './gpu-support.ts'
import { END, sequenceOf, START, state, stateful, ys } from './sequence-support.ts'
import { pipe, repository, row, serve, tensor, until, values } from './support.ts'

const script = join(repository(t), 'model.py')
writeFileSync(
  script,
  `
import os
import numpy as np
import triton_python_backend_utils as pb

class TritonPythonModel:
    def initialize(self, args):
        self.code = open(os.path.join(pb.get_model_dir(), "function.txt")).read()

    def execute(self, requests):
        (request,) = requests
        inputs = {x.name(): x.as_numpy() if x.is_cpu() else x for x in request.inputs()}
        outputs = eval(self.code, {"np": np, "os": os, **inputs}).items()
        return [pb.InferenceResponse([pb.Tensor.from_dlpack(name, y) for name, y in outputs])]
`,
)
const takesGpuTensors = ({ device }) => device.kind === 'gpu'
const adapter = defineAdapter({ name: 'function', files: ['function.txt'], packages: [], takesGpuTensors })
BACKENDS.push({ ...adapter, script })

const model = (code, spec = {}) => ({
  config: modelConfig({ ...ANY, maxBatchSize: 3, backend: 'function', extra: WHEN_FULL, ...spec }),
  files: { '1/function.txt': code },
})
const outcomes = (answers) => Promise.all(answers.map((answer) => answer.then(values, ({ message }) => message)))
const sendAll = ({ infer }, name, ...inputs) => outcomes(inputs.map((X) => infer(name, { X })))

t.test('a batch is joined, padded, reshaped, split and trimmed', async (t) => {
  const padding = 'max_padding: 1 pad { input: "X" value: 100 } trim { output: "Y" like: "X" }'
  const server = await serve(t, {
    sum: model('{"Y": X + X.sum()}'),
    padded: model('{"Y": X + X.max(axis=1, keepdims=True)}', { extra: WHEN_FULL.replace('}', `${padding} }`) }),
    flat: model('{"Y": X * len(X.shape)}', {
      inputs: [tensor('X', 'FP32', [1], { reshape: [] })],
      outputs: [tensor('Y', 'FP32', [1], { reshape: [] })],
    }),
  })
  t.same(await sendAll(server, 'sum', row(1, 2), { shape: [2, 2], data: [3, 4, 5, 6] }), [
    [22, 23],
    [24, 25, 26, 27],
  ])
  t.same(await sendAll(server, 'padded', { shape: [2, 1], data: [1, 2] }, row(1, 2, 3)), [
    [101, 102],
    [4, 5, 6],
  ])
  t.same(await sendAll(server, 'flat', row(1), row(2), row(3)), [[1], [2], [3]])
  t.match(server.statistics('sum'), { execution_count: 1, inference_count: 3 })
})

t.test('a batch that is too large for the coordinator to copy', async (t) => {
  const server = await serve(t, { twice: model('{"Y": 2 * X}') })
  const large = (x) => ({ shape: [1, 2 ** 20], data: new Float32Array(2 ** 20).fill(x) })
  const answers = await sendAll(server, 'twice', large(1), large(2), large(3))
  t.same(
    answers.map((answer) => [answer.length, ...new Set(answer)]),
    [2, 4, 6].map((y) => [2 ** 20, y]),
  )
})

t.test('strings, ragged inputs and batch inputs', async (t) => {
  const ragged = `
    backend: "function" max_batch_size: 3 ${WHEN_FULL}
    input { name: "X" data_type: TYPE_FP32 dims: [-1] allow_ragged_batch: true }
    output { name: "Y" data_type: TYPE_FP32 dims: [1] }
    batch_input { kind: BATCH_ACCUMULATED_ELEMENT_COUNT_WITH_ZERO target_name: "ENDS" data_type: TYPE_INT32 source_input: "X" }`
  const text = { inputs: [tensor('X', 'BYTES')], outputs: [tensor('Y', 'BYTES')] }
  const server = await serve(t, {
    sums: { config: ragged, files: { '1/function.txt': '{"Y": np.add.reduceat(X, ENDS[:-1])[:, None]}' } },
    reversed: model('{"Y": X[::-1] + b"!"}', text),
  })
  t.same(await sendAll(server, 'sums', row(1, 2), row(3), row(4, 5, 6)), [[3], [3], [15]])
  const answers = await sendAll(server, 'reversed', row('a'), row(''), row('ccc'))
  t.same(
    answers.map(([y]) => Buffer.from(y).toString()),
    ['ccc!', '!', 'a!'],
  )
})

t.test('a bad input fails only its own request, and a bad output is an error', async (t) => {
  const server = await serve(t, {
    lookup: model('{"Y": np.float32([10, 20, 30])[X.astype(int)]}'),
    cast: model('{"Y": X.astype(np.float64)}', { extra: '' }),
    misshapen: model('{"Y": X[0]}', { extra: '' }),
    first: model('{"Y": X[:1]}'),
  })
  t.match(await sendAll(server, 'lookup', row(0), row(7), row(2)), [[10], /IndexError/, [30]])
  t.match(await sendAll(server, 'cast', row(0)), ["output 'Y' is FP64, but its config says FP32"])
  t.match(await sendAll(server, 'misshapen', row(0, 1)), ["gave output 'Y' the shape [2]"])
  t.same(await sendAll(server, 'first', row(1), row(2), row(3)), [[1], [2], [3]])
  t.match(
    server.log.filter(({ level }) => level === 'warn'),
    [{ message: "a batch of model 'first' failed" }],
  )
})

t.test('an output that has its rows is passed on with one warning, whatever its dims say', async (t) => {
  const { infer, log, statistics } = await serve(t, {
    best: model('{"Y": X.max(axis=1)}', { outputs: [tensor('Y')] }),
    unbatched: model('{"Y": X[None]}', { maxBatchSize: 0, extra: '' }),
    reshaped: model('{"Y": X}', { outputs: [tensor('Y', 'FP32', [1], { reshape: [] })], extra: '' }),
  })
  const answers = await Promise.all([row(1, 2), { shape: [2, 2], data: [4, 3, 5, 6] }].map((X) => infer('best', { X })))
  t.same(
    answers.flatMap((answer) => [answer.outputs.Y.shape, values(answer)]),
    [[1], [2], [2], [4, 6]],
  )
  t.equal(statistics('best').execution_count, 1)
  t.same((await infer('unbatched', { X: { shape: [2], data: [1, 2] } })).outputs.Y.shape, [1, 2])
  await t.rejects(infer('reshaped', { X: row(1, 2) }), /gave output 'Y' the shape \[1,2]/)
  const warnings = log.filter(({ level }) => level === 'warn').map(({ message }) => message)
  t.equal(warnings.length, 2)
  t.match(warnings[0], "'best' gave output 'Y' as FP32 [1], but its config says FP32 [-1,1]")
})

t.test("a sequence's state comes back to it", async (t) => {
  const spec = { ...stateful({ states: [state()] }), inputs: [tensor('X')], outputs: [tensor('Y')] }
  const server = await serve(t, { digits: model('dict.fromkeys(["Y", "AFTER"], BEFORE * 10 + X)', spec) })
  const [a, b] = [1, 2].map((id) => sequenceOf(server, 'digits', id))
  t.same(await ys(a(1, START), b(7, START), a(2), b(8, END), a(3, END)), [1, 7, 12, 78, 123])
})

t.test('nothing is left after a cancellation or a death, even during the runs one by one', async (t) => {
  const server = await serve(t, { m: model('{"Y": 1 / 0 if len(X) > 1 else os._exit(3) if X[0, 0] == 9 else X}') })
  t.match(await sendAll(server, 'm', row(1), row(9), row(3)), [/died/, /died/, /died/])
  await until(() => server.runtime.model('m').isReady())
  const sent = [1, 2, 3].map((x) => server.infer('m', { X: row(x) }))
  for (const answer of sent) answer.cancel()
  t.match(await outcomes(sent), [/cancelled/, /cancelled/, /cancelled/])
  t.same(await sendAll(server, 'm', row(1), row(2), row(3)), [[1], [2], [3]])
})

t.test('on a GPU the batch is joined and split there', needsGpus(), async (t) => {
  const { infer, crossed } = await serveOnGpus(t, {
    a: add(1),
    same: model('{"Y": X}', { ...WIDE, extra: `${onGpu()} ${WHEN_FULL}` }),
    e: wide(pipe('a', 'same', 'a')),
  })
  const bytes = await crossed(async () => {
    const sent = [infer('e', { X: rows(0) }), infer('same', { X: rows(20) }), infer('e', { X: rows(40) })]
    t.same(await outcomes(sent), [rows(2).data, rows(20).data, rows(42).data])
  })
  // One request reads its row on the host, and a tensor is downloaded whole.
  t.same(bytes, { up: 3 * ROW_BYTES, down: 5 * ROW_BYTES })
})
