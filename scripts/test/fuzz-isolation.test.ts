// No request sees another's bytes. Memory is filled with a secret, which is then looked for in all that others get.
import assert from 'node:assert'
import t from 'tap'
import { script } from '../../packages/runtime/test/python-support.ts'
import { control, state, stateful } from '../../packages/runtime/test/sequence-support.ts'
import { ensemble, javascript, onnx, pipe, python, tensor } from '../../packages/runtime/test/support.ts'
import { openGrpc } from '../../packages/server/test/grpc-support.ts'
import { serveHttp } from '../../packages/server/test/support.ts'
import { oneOf, seeded } from '../chance.ts'
import { dirtyFreshMemory } from '../fuzz/surroundings.ts'
import { Graph } from '../onnx/graph.ts'

/** Text to a log, and one FP32 to a tensor. No honest answer has even one byte of it. */
const SECRET = Buffer.from('^~^~')
const [X, Y] = [tensor('X', 'FP32', [-1]), tensor('Y', 'FP32', [-1])]
const ROWS = { inputs: [X], outputs: [Y] }
/** Both requests of a pair share a batch, or neither is answered. */
const PAIRS = 'max_queue_delay_microseconds: 600000000 preferred_batch_size: 2'
const PADDED = `dynamic_batching { ${PAIRS} max_padding: 1 pad { input: "X" } trim { output: "Y" like: "X" } }`

function identity(shape = [-1, -1], datatype = 'FP32') {
  const graph = new Graph()
  graph.output('Y', datatype, shape, graph.node('Identity', [graph.input('X', datatype, shape)]))
  return graph.serialize()
}

/** Y is X, unless the end of its padded row is larger, as a secret is. */
function showPadding() {
  const graph = new Graph()
  const x = graph.input('X', 'FP32', [-1, -1])
  const last = graph.node('Gather', [x, graph.constant('INT64', [1], [-1n])], { axis: 1 })
  graph.output('Y', 'FP32', [-1, -1], graph.node('Max', [x, last]))
  return graph.serialize()
}

/** Y is all that its sequence has sent. */
function recall() {
  const graph = new Graph()
  const after = graph.node(
    'Concat',
    ['BEFORE', 'X'].map((name) => graph.input(name, 'FP32', [-1, -1])),
    { axis: 1 },
  )
  for (const name of ['Y', 'AFTER']) graph.output(name, 'FP32', [-1, -1], after)
  return graph.serialize()
}

/** Gives each request all the fillers of its batch, after its own X. */
const SHOW_FILLERS = `export const executeBatch = (requests) => requests.map(({ inputs }) => {
  const fillers = requests.filter(({ inputs }) => !inputs.READY.data[0]).flatMap(({ inputs }) => [...inputs.X.data])
  const data = [...inputs.X.data, ...fillers]
  return { Y: { shape: [1, data.length], data } }
})`

/** Describes two strings, and writes as many as X has elements. Three and one would add up to a whole batch. */
const MISCOUNTING = `
import numpy as np
import triton_python_backend_utils as pb

class TritonPythonModel:
    def execute(self, requests):
        x = requests[0].inputs()[0].as_numpy()
        y = pb.Tensor("Y", np.array([[x.tobytes()] * x.size], object))
        y._array = np.empty((1, 2), object)
        return [pb.InferenceResponse([y])]`
const [TEXT_IN, TEXT_OUT] = ['X', 'Y'].map((name) => [tensor(name, 'BYTES', [2])])

const { runtime, port } = await serveHttp(
  t,
  {
    batched: onnx(identity(), { ...ROWS, extra: 'dynamic_batching {}' }),
    padded: onnx(showPadding(), { ...ROWS, extra: PADDED }),
    ragged: {
      config: `max_batch_size: 8 dynamic_batching { ${PAIRS} } batch_output { target_name: "Y" source_input: "X" }
        input { name: "X" data_type: TYPE_FP32 dims: -1 allow_ragged_batch: true } output { name: "Y" data_type: TYPE_FP32 dims: -1 }`,
      files: { '1/model.onnx': identity([-1]) },
    },
    javascript: javascript(
      'export const execute = ({ inputs }) => ({ Y: { ...inputs.X, data: new Float32Array(inputs.X.data.buffer) } })',
      ROWS,
    ),
    python: script(`if x[0, 0] < 0: os._exit(1)\n| if x.size == 1: print(x.tobytes())\n| return x`, ROWS),
    calling: script('return call("javascript", x)', ROWS),
    mixed: ensemble(pipe('python', 'batched', 'calling'), ROWS),
    miscounting: python(MISCOUNTING, { inputs: [X], outputs: TEXT_OUT }),
    texts: onnx(identity([-1, 2], 'BYTES'), {
      inputs: TEXT_IN,
      outputs: TEXT_OUT,
      extra: `dynamic_batching { ${PAIRS} }`,
    }),
    miscounted: ensemble(pipe('miscounting', 'texts'), { inputs: [X], outputs: TEXT_OUT }),
    stateful: onnx(recall(), {
      ...ROWS,
      ...stateful({ maxBatchSize: 1, states: [state({ dims: [-1], initial: { dims: [3] } })] }),
    }),
    filled: javascript(SHOW_FILLERS, { ...ROWS, ...stateful({ controls: [control('READY')] }) }),
  },
  { runtime: { redactsErrors: true } },
)
const grpc = await openGrpc(t, runtime)
t.teardown(dirtyFreshMemory(SECRET))

const pick = seeded(1)
const floats = (count, value) => Buffer.from(new Float32Array(count).fill(value).buffer)
const secrets = (count) => Buffer.alloc(4 * count, SECRET)
/** Small and large blocks of the arena, responses that are copied or borrowed, and leases that have to grow. */
const SIZES = [1, 3, 17, 1000, 1025, 4097, 70_000]
const hasSecret = (bytes) => Buffer.from(bytes).includes('^') || Buffer.from(bytes).includes('~')

/** Each gives the bytes of Y, or else of the error. */
const WAYS = [
  async (model, bytes, parameters = {}, count = bytes.length / 4) => {
    const input = { name: 'X', datatype: 'FP32', shape: [1, count], parameters: { binary_data_size: bytes.length } }
    const json = JSON.stringify({ inputs: [input], parameters: { ...parameters, binary_data_output: true } })
    const headers = { 'inference-header-content-length': json.length }
    const response = await fetch(`http://127.0.0.1:${port}/v2/models/${model}/infer`, {
      method: 'POST',
      headers,
      body: Buffer.concat([Buffer.from(json), bytes]),
    })
    return Buffer.from(await response.arrayBuffer()).subarray(
      Number(response.headers.get('inference-header-content-length')),
    )
  },
  async (model_name, bytes, plain = {}, count = bytes.length / 4) => {
    const typed = ([name, value]) => [name, typeof value === 'number' ? { int64_param: value } : { bool_param: value }]
    const parameters = Object.fromEntries(Object.entries(plain).map(typed))
    const inputs = [{ name: 'X', datatype: 'FP32', shape: [1, count] }]
    const answer = await grpc.call('ModelInfer', { model_name, parameters, inputs, raw_input_contents: [bytes] })
    return Buffer.from(answer.raw_output_contents?.[0] ?? answer)
  },
]
const send = (...request) => oneOf(pick, WAYS)(...request)
const expectBytes = (actual, expected) => assert(actual.equals(expected), String(actual.subarray(0, 200)))

for (const model of ['batched', 'javascript', 'mixed', 'padded', 'ragged']) {
  t.test(`${model}: beside a secret, and after it`, async (t) => {
    for (const size of SIZES) {
      const [secret, own, longer] = [secrets(size + 5), floats(size, 1), floats(size + 2, 2)]
      const [told, beside] = await Promise.all([send(model, secret), send(model, own)])
      expectBytes(told, secret)
      expectBytes(beside, own)
      const [after] = await Promise.all([send(model, own), send(model, longer)])
      expectBytes(after, own)
      // A shape that claims more than was sent.
      const refusal = await send(model, own, {}, size + 5)
      t.ok(refusal.includes('byte size mismatch') && !hasSecret(refusal))
    }
  })
}

t.test("a sequence has nothing of its slot's last one, whether that ended or was started again", async (t) => {
  for (const [sequence_id, sequence_end] of [
    [1, true],
    [2, false],
  ]) {
    const told = await send('stateful', secrets(3), { sequence_id, sequence_start: true, sequence_end })
    const next = await send('stateful', floats(1, 1), { sequence_id: 2, sequence_start: true, sequence_end: true })
    t.same([told, next], [Buffer.concat([floats(3, 0), secrets(3)]), Buffer.concat([floats(3, 0), floats(1, 1)])])
  }
})

t.test('the filler for an idle slot is zeros', async (t) => {
  await send('filled', secrets(1000), { sequence_id: 1, sequence_start: true })
  const beside = await send('filled', floats(1000, 1), { sequence_id: 2, sequence_start: true, sequence_end: true })
  await send('filled', secrets(1000), { sequence_id: 1, sequence_end: true })
  t.ok(beside.equals(Buffer.concat([floats(1000, 1), floats(1000, 0)])))
})

t.test("a string too many does not move into a neighbour's row", async (t) => {
  const errors = await Promise.all([send('miscounted', secrets(3)), send('miscounted', Buffer.from('mine'))])
  t.match(errors.map(String), ['has 3 strings, but its shape holds 2', 'has 1 strings, but its shape holds 2'])
})

t.test('the death of a process does not tell what it printed for earlier requests', async (t) => {
  await send('python', secrets(1))
  const error = await send('python', floats(1, -1))
  t.match(String(error), 'exited with code 1')
  t.notOk(hasSecret(error), String(error))
})
