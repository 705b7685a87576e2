// Implicit state, and the loading of stateful models.
import { encodeStrings } from '@consort/tensor'
import t from 'tap'
import { Graph } from '../../../scripts/onnx/graph.ts'
import { control, digits, END, sequenceOf, START, state, stateful, WHOLE, ys } from './sequence-support.ts'
import { javascript, onnx, python, serve, tensor, values } from './support.ts'

const floats = (...numbers) => new Uint8Array(Float32Array.from(numbers).buffer)
const withFile = (model, bytes) => ({ ...model, files: { ...model.files, 'initial_state/first': bytes } })
const fromFile = (dims, more = {}) => state({ initial: { dims, file: 'first' }, ...more })

/** Y is all that the state holds, with X behind it. */
function history(options, spec = {}) {
  const graph = new Graph()
  const [x, before] = [graph.input('X', 'FP32', [-1, 1]), graph.input('BEFORE', 'FP32', [-1, -1])]
  const after = graph.node('Concat', [before, x], { axis: 1 })
  for (const name of ['Y', 'AFTER']) graph.output(name, 'FP32', [-1, -1], after)
  return onnx(graph.serialize(), { ...stateful(options), outputs: [tensor('Y', 'FP32', [-1])], ...spec })
}

t.test('a state starts as configured, and may grow', async (t) => {
  const open = { dims: [-1] }
  const server = await serve(t, {
    unset: history({ states: [state(open)] }),
    empty: history({ states: [state({ ...open, initial: { dims: [0] } })] }),
    zeros: history({ states: [state({ ...open, initial: { dims: [2] } })], oldest: { maxCandidateSequences: 4 } }),
    file: withFile(history({ states: [fromFile([2], open)] }), floats(8, 9)),
    listed: history({ states: [state({ ...open, outputName: 'Y' })] }),
    completed: history({ states: [state(open)], maxBatchSize: 0 }, { inputs: [], outputs: [] }),
  })
  const initials = { unset: [0], empty: [], zeros: [0, 0], file: [8, 9], listed: [0], completed: [0] }
  for (const [model, initial] of Object.entries(initials)) {
    // Their states differ in length, so they cannot always share a batch.
    const [a, b] = [1, 2].map((id) => sequenceOf(server, model, id))
    await a(1, START)
    const answers = await Promise.all([b(4, START), a(2), b(5), a(3, END), b(6, WHOLE)])
    t.strictSame(
      answers.map((answer) => values(answer)),
      [[4], [1, 2], [4, 5], [1, 2, 3], [6]].map((sent) => [...initial, ...sent]),
      model,
    )
    t.strictSame(Object.keys(answers[0].outputs), ['Y'])
  }
  t.match(server.runtime.model('completed').metadata(), { inputs: { length: 1 }, outputs: { length: 1 } })
})

t.test('scripts have states too, which a failed request leaves as they were', async (t) => {
  const spec = {
    ...stateful({ states: [fromFile([1], { datatype: 'BYTES' })] }),
    outputs: [tensor('Y', 'BYTES'), tensor('OTHER')],
  }
  const inJavaScript = `export function execute({ inputs: { X, BEFORE } }) {
    if (X.data[0] < 0) throw new Error('negative')
    const Y = { shape: [1, 1], data: [Buffer.from(BEFORE.data[0]).toString() + X.data[0]] }
    return { Y, AFTER: Y, OTHER: X }
  }`
  const inPython = `
import numpy as np
import triton_python_backend_utils as pb

def answer(request):
    x, before = (pb.get_input_tensor_by_name(request, name).as_numpy() for name in ["X", "BEFORE"])
    if x < 0:
        return pb.InferenceResponse(error=pb.TritonError("negative"))
    y = np.array([[before[0, 0] + b"%d" % x[0, 0]]], dtype=object)
    return pb.InferenceResponse([pb.Tensor("Y", y), pb.Tensor("AFTER", y), pb.Tensor("OTHER", x)])

class TritonPythonModel:
    def execute(self, requests):
        return [answer(request) for request in requests]
`
  const first = encodeStrings(['>'])
  const server = await serve(t, {
    js: withFile(javascript(inJavaScript, spec), first),
    py: withFile(python(inPython, spec), first),
  })
  for (const model of ['js', 'py']) {
    const send = sequenceOf(server, model, 1)
    await send(1, START)
    t.strictSame(Object.keys((await send(2, {}, { outputs: ['OTHER'] })).outputs), ['OTHER'])
    await t.rejects(send(-1), { message: /negative/ })
    t.equal(Buffer.from(values(await send(3, END))[0]).toString(), '>123', model)
  }
})

t.test('an initial state that cannot be read fails the load, on its line', async (t) => {
  const models = {
    absent: digits({ states: [fromFile([1])] }),
    short: withFile(digits({ states: [fromFile([1])] }), Uint8Array.of(1, 2)),
    strings: withFile(
      javascript('export function execute() {}', stateful({ states: [fromFile([1], { datatype: 'BYTES' })] })),
      'text',
    ),
  }
  const { message } = await serve(t, models).catch((error) => error)
  for (const [model, cause] of [
    ['absent', 'ENOENT.*initial_state/first'],
    ['short', 'first has 2 bytes, but the input takes 4'],
    ['strings', 'first must hold 1 strings'],
  ]) {
    t.match(message, new RegExp(`${model}/config.pbtxt:7:.*the initial state of 'BEFORE': ${cause}`))
  }
})

t.test('a warm-up sample is a whole sequence, unless it gives controls or states of its own', async (t) => {
  const source = `const seen = []
    export function execute({ inputs: { START, END, CORRID, BEFORE } }) {
      seen.push([START, END, CORRID, BEFORE].map(({ data }) => Number(data[0])))
      return { Y: { shape: [1, 8], data: [...seen[0], ...(seen[1] ?? seen[0])] }, AFTER: BEFORE }
    }`
  const zeros = (name, type) => `inputs { key: "${name}" value { data_type: TYPE_${type} dims: 1 zero_data: true } }`
  const spec = stateful({
    controls: [control('START', 'INT32', [0, 5]), control('END', 'BOOL'), control('CORRID', 'UINT64')],
    states: [fromFile([1])],
    extra: `model_warmup { ${zeros('X', 'FP32')} }
      model_warmup { ${zeros('X', 'FP32')} ${zeros('START', 'INT32')} ${zeros('BEFORE', 'FP32')} }`,
  })
  const model = javascript(source, { ...spec, outputs: [tensor('Y', 'FP32', [8])] })
  const server = await serve(t, { m: withFile(model, floats(9)) })
  t.strictSame(values(await sequenceOf(server, 'm', 1)(1, WHOLE)), [5, 1, 1, 9, 0, 1, 1, 0])
})

t.test("a Python model's own code may make it stateful", async (t) => {
  const source = `
import os
import numpy as np
import triton_python_backend_utils as pb

class TritonPythonModel:
    @staticmethod
    def auto_complete_config(config):
        config.as_dict()["sequence_batching"] = {"max_sequence_idle_microseconds": 3600000000}
        return config

    def execute(self, requests):
        return [pb.InferenceResponse([pb.Tensor("Y", np.float32([[os.getpid()]]))]) for _ in requests]
`
  const server = await serve(t, { m: python(source, { maxBatchSize: 1, extra: 'instance_group { count: 2 }' }) })
  const [a, b] = [1, 2].map((id) => sequenceOf(server, 'm', id))
  const processes = await ys(a(1, START), b(1, START))
  t.strictSame(await ys(b(1, END), a(1, END)), processes.toReversed())
  t.strictSame(new Set(server.runtime.workers().map(({ id }) => id)), new Set(processes), 'no other process is left')
})

t.test('closing the server frees the states of the sequences that are still open', async (t) => {
  const server = await serve(t, { m: digits() })
  await sequenceOf(server, 'm', 1)(1, START)
  const countBlocks = ({ arena_blocks, gpus }) => gpus.reduce((sum, { blocks }) => sum + blocks, arena_blocks)
  t.equal(countBlocks(server.runtime.memoryStatus()), 1)
  await server.runtime.close()
  t.equal(countBlocks(server.runtime.memoryStatus()), 0)
})
