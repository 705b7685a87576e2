import t from 'tap'
import { Graph } from '../../../scripts/onnx/graph.ts'
import { javascript, python, row, serve, values } from './support.ts'

const RAGGED = 'input { name: "X" data_type: TYPE_FP32 dims: -1 allow_ragged_batch: true }'
const SCATTER = 'batch_output { target_name: "Y" source_input: "X" }'
/** Three rows go at once, and fewer wait for ever. */
const BATCHES = 'max_batch_size: 3 dynamic_batching { max_queue_delay_microseconds: 600000000 }'
const batchInput = (name, kind, more = 'data_type: TYPE_FP32 source_input: "X"') =>
  `batch_input { kind: BATCH_${kind} target_name: "${name}" ${more} }`
const model = (bytes, ...config) => ({ config: config.join('\n'), files: { '1/model.onnx': bytes } })

/** Y is 10, 20 or 30 for each X of 0, 1 or 2, and any other X fails. */
function lookupGraph(shape = [-1]) {
  const graph = new Graph()
  const indices = graph.node('Cast', [graph.input('X', 'FP32', shape)], { to: 7 })
  graph.output('Y', 'FP32', shape, graph.node('Gather', [graph.constant('FP32', [3], [10, 20, 30]), indices]))
  return graph.serialize()
}

const KINDS = {
  ELEMENT_COUNT: [2, 6],
  ACCUMULATED_ELEMENT_COUNT: [2, 8],
  ACCUMULATED_ELEMENT_COUNT_WITH_ZERO: [0, 2, 8],
  MAX_ELEMENT_COUNT_AS_SHAPE: [0, 0, 0, 0, 0, 0],
  ITEM_SHAPE: [2, 3, 3],
  ITEM_SHAPE_FLATTEN: [2, 3, 3],
}

/** Shows each batch input whole, in every row of an output. */
function mirrorGraph() {
  const graph = new Graph()
  const x = graph.input('X', 'FP32', [-1])
  graph.output('Y', 'FP32', [-1], graph.node('Neg', [x]))
  const inputs = Object.keys(KINDS).map((kind) =>
    kind === 'ITEM_SHAPE' ? graph.input(kind, 'INT32', [-1, 1]) : graph.input(kind, 'FP32', [-1]),
  )
  const rows = graph.node('Shape', [inputs[4]])
  Object.keys(KINDS).forEach((kind, at) => {
    const flat = graph.node('Reshape', [inputs[at], graph.constant('INT64', [2], [1n, -1n])])
    graph.output(`${kind}_OUT`, at === 4 ? 'INT32' : 'FP32', [-1, -1], graph.node('Expand', [flat, rows]))
  })
  return graph.serialize()
}

t.test('requests of different shapes share a batch', async (t) => {
  const inputs = Object.keys(KINDS).map((kind) =>
    batchInput(kind, kind, `data_type: TYPE_${kind === 'ITEM_SHAPE' ? 'INT32' : 'FP32'} source_input: "X"`),
  )
  const warmup =
    'model_warmup { batch_size: 2 inputs { key: "X" value { data_type: TYPE_FP32 dims: 5 zero_data: true } } }'
  const script = (backend) =>
    `backend: "${backend}" ${BATCHES} ${RAGGED} output { name: "Y" data_type: TYPE_FP32 dims: -1 }`
  const { infer, statistics, runtime } = await serve(t, {
    mirror: model(mirrorGraph(), BATCHES, RAGGED, SCATTER, warmup, ...inputs),
    lookup: model(lookupGraph(), BATCHES, RAGGED, SCATTER),
    completed: model(lookupGraph(), RAGGED, SCATTER),
    wrong: model(
      lookupGraph(),
      RAGGED,
      SCATTER,
      'output { name: "Y" data_type: TYPE_FP32 dims: [-1, 2] } max_batch_size: 2',
    ),
    javascript: {
      ...javascript('export const executeBatch = (requests) => requests.map(({ inputs }) => ({ Y: inputs.X }))'),
      config: script('javascript'),
    },
    python: {
      ...python(`
import triton_python_backend_utils as pb
class TritonPythonModel:
    def execute(self, requests):
        return [pb.InferenceResponse([pb.Tensor("Y", r.inputs()[0].as_numpy())]) for r in requests]
`),
      config: script('python'),
    },
  })
  const [short, long] = [row(1, 2), { shape: [2, 3], data: [3, 4, 5, 6, 7, 8] }]
  const both = (name) => Promise.all([short, long].map((X) => infer(name, { X })))

  await t.test('an ONNX model gets them flat, with each kind of batch input', async (t) => {
    const [first, second] = await both('mirror')
    t.same(
      [values(first), values(second), second.outputs.Y.shape],
      [
        [-1, -2],
        [-3, -4, -5, -6, -7, -8],
        [2, 3],
      ],
    )
    for (const [kind, expected] of Object.entries(KINDS)) t.same(values(first, `${kind}_OUT`), expected, kind)
  })

  await t.test('an answer is the same alone, and when another request fails the batch', async (t) => {
    const alone = await infer('completed', { X: short })
    t.same(
      [values(alone), alone.outputs.Y.shape],
      [
        [20, 30],
        [1, 2],
      ],
    )
    const [good, bad, empty] = [short, row(9), row()].map((X) => infer('lookup', { X }))
    t.same((await good).outputs, alone.outputs)
    t.same((await empty).outputs.Y.shape, [1, 0])
    await t.rejects(bad, /model 'lookup' failed/)
    await t.rejects(infer('wrong', { X: short }), /output 'Y' has 2 elements, but its batch_output makes it \[1,2,2\]/)
  })

  await t.test('auto-completion batches, and keeps batch inputs from clients', async (t) => {
    t.match(runtime.model('completed').config, { maxBatchSize: 4, outputs: [{ name: 'Y', dims: [-1] }] })
    t.equal(runtime.model('mirror').metadata().inputs.length, 1)
  })

  await t.test('scripts get separate requests in one batch', async (t) => {
    for (const name of ['javascript', 'python']) {
      t.same(
        (await both(name)).map((result) => values(result)),
        [short.data, long.data],
      )
      t.equal(statistics(name).execution_count, 1)
    }
  })
})

t.test('a ragged config that cannot work does not load', async (t) => {
  const count = (more?) => batchInput('N', 'ELEMENT_COUNT', more)
  const cases = [
    [count('data_type: TYPE_FP32'), /expects 1 'source_input', got 0/],
    [count('data_type: TYPE_FP32 source_input: "Q"'), /unknown source input name 'Q'/],
    [count('data_type: TYPE_INT64 source_input: "X"'), /TYPE_INT32 or TYPE_FP32/],
    [count(), /batch input 'N' is not in the model file/],
    [batchInput('X', 'ELEMENT_COUNT'), /'X', which can only be specified once/],
    ['batch_output { target_name: "Q" source_input: "X" }', /unknown target output name 'Q'/],
    ['output { name: "Y" data_type: TYPE_FP32 dims: [1, -1] }', /cannot size output 'Y'/],
    ['', /input 'X' reaches the model as \[-1\] for a whole batch, but the model file has \[-1,-1\]/, [-1, -1]],
  ]
  const models = cases.map(([text, , shape]) => model(lookupGraph(shape), 'max_batch_size: 2', RAGGED, SCATTER, text))
  const { log } = await serve(t, Object.fromEntries(models.map((each, at) => [`m${at}`, each])), { exitOnError: false })
  cases.forEach(([, says], at) => {
    const errors = log.filter(({ level, model }) => level === 'error' && model === `m${at}`)
    t.match(errors.map(({ message }) => message).join('\n'), says)
  })
})
