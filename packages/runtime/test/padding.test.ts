import { ARRAY_TYPES, elementCount } from '@consort/tensor'
import t from 'tap'
import { Graph } from '../../../scripts/onnx/graph.ts'
import { Chance, times } from '../../scheduler/test/simulation/chance.ts'
import { javascript, python, row, serve, tensor, values } from './support.ts'

const PAD = 'pad { input: "X" }'
const TRIM = 'trim { output: "Y" like: "X" }'
/** Four rows go at once, and fewer wait for ever. */
const batcher = (fields) => `dynamic_batching { max_queue_delay_microseconds: 600000000 max_padding: 1 ${fields} }`

/** Its tensors come from its file, unless `more` declares them. */
function model(build, fields, more = '') {
  const graph = new Graph()
  build(graph)
  return { config: `max_batch_size: 4 ${batcher(fields)} ${more}`, files: { '1/model.onnx': graph.serialize() } }
}

const echo = (datatype, shape) => (graph) => graph.output('Y', datatype, shape, graph.input('X', datatype, shape))

/** Y is X, and LAST is the last element of each row, padding included. */
const echoWithLast = (datatype) => (graph) => {
  const x = graph.input('X', datatype, [-1, -1])
  graph.output('Y', datatype, [-1, -1], x)
  graph.output('LAST', datatype, [-1, 1], graph.node('Gather', [x, graph.constant('INT64', [1], [-1n])], { axis: 1 }))
}

/** Y is 10, 20 or 30 for each X of 0, 1 or 2, and any other X fails. */
function lookup(graph) {
  const indices = graph.node('Cast', [graph.input('X', 'FP32', [-1, -1])], { to: 7 })
  graph.output('Y', 'FP32', [-1, -1], graph.node('Gather', [graph.constant('FP32', [3], [10, 20, 30]), indices]))
}

/** Y is the product of each X with each Z. */
function outerProduct(graph) {
  const spread = (name, axis) =>
    graph.node('Unsqueeze', [graph.input(name, 'FP32', [-1, -1]), graph.constant('INT64', [1], [axis])])
  graph.output('Y', 'FP32', [-1, -1, -1], graph.node('Mul', [spread('X', 2n), spread('Z', 1n)]))
}

function doubled(graph) {
  const x = graph.input('X', 'FP32', [-1, -1])
  graph.output('Y', 'FP32', [-1, -1], graph.node('Concat', [x, x], { axis: 1 }))
}

function withLengths(graph) {
  echo('FP32', [-1, -1])(graph)
  graph.output('LENGTH', 'INT32', [-1, 1], graph.input('N', 'INT32', [-1, 1]))
}

const VALUES = {
  BOOL: ['value: 1', 1],
  INT8: ['value: -7', -7],
  INT32: ['value: -100', -100],
  INT64: ['string_value: "9223372036854775807"', 2n ** 63n - 1n],
  UINT64: ['value: 9007199254740991', 2n ** 53n - 1n],
  FP16: ['value: -2', 0xc000],
  FP32: ['value: -inf', -Infinity],
  FP64: ['value: 0.1', 0.1],
  BYTES: ['string_value: "[PAD]"', '[PAD]'],
}
const RESHAPED = 'name: "$" data_type: TYPE_INT32 dims: [-1, 4, -1] reshape { shape: [-1, 2, 2, -1] }'
const SCRIPT = {
  maxBatchSize: 4,
  inputs: [tensor('X', 'FP32', [-1]), tensor('Z', 'FP32', [-1], { optional: true })],
  outputs: [tensor('Y', 'FP32', [-1])],
  extra: batcher(`${PAD} pad { input: "Z" }`),
}

const { infer, statistics } = await serve(t, {
  ...Object.fromEntries(
    Object.entries(VALUES).map(([type, [value]]) => [
      type,
      model(echoWithLast(type), `pad { input: "X" ${value} } ${TRIM}`),
    ]),
  ),
  frames: model(echo('INT32', [-1, -1, 3]), `${PAD} ${TRIM}`),
  images: model(echo('INT32', [-1, 3, -1, -1]), `${PAD} ${TRIM}`),
  pages: model(echo('BYTES', [-1, -1, -1]), `${PAD} ${TRIM}`),
  reshaped: model(
    echo('INT32', [-1, -1, 2, 2, -1]),
    `${PAD} ${TRIM}`,
    `input { ${RESHAPED.replace('$', 'X')} } output { ${RESHAPED.replace('$', 'Y')} }`,
  ),
  pairs: model(outerProduct, `${PAD} pad { input: "Z" } ${TRIM} trim { output: "Y" like: "Z" }`),
  lookup: model(lookup, `${PAD} ${TRIM}`),
  doubled: model(doubled, `${PAD} ${TRIM}`),
  lengths: model(
    withLengths,
    `${PAD} ${TRIM}`,
    'batch_input { kind: BATCH_ITEM_SHAPE target_name: "N" data_type: TYPE_INT32 source_input: "X" }',
  ),
  javascript: javascript(
    'export const executeBatch = (requests) => requests.map(({ inputs }) => ({ Y: inputs.Z ?? inputs.X }))',
    SCRIPT,
  ),
  python: python(
    `
import triton_python_backend_utils as pb

class TritonPythonModel:
    def execute(self, requests):
        inputs = [pb.get_input_tensor_by_name(r, "Z") or pb.get_input_tensor_by_name(r, "X") for r in requests]
        return [pb.InferenceResponse([pb.Tensor("Y", x.as_numpy())]) for x in inputs]
`,
    SCRIPT,
  ),
})

const executions = (name) => Number(statistics(name).execution_count)
const together = (name, requests) => Promise.all(requests.map((inputs) => infer(name, inputs)))
const elements = ({ data }) =>
  [...data].map((each) => (each instanceof Uint8Array ? Buffer.from(each).toString() : each))

function filled(datatype, shape, element) {
  const numbers = times(elementCount(shape), element)
  const cast = datatype.endsWith('INT64') ? BigInt : Number
  const data = datatype === 'BYTES' ? numbers.map(String) : ARRAY_TYPES[datatype].from(numbers, cast)
  return { datatype, shape, data }
}

t.test('each data type is padded with its value, and trimmed', async (t) => {
  for (const [type, [, padding]] of Object.entries(VALUES)) {
    const [short, long] = [1, 3].map((length) => filled(type, [2, length], () => 0))
    const [first, second] = await together(type, [{ X: short }, { X: long }])
    t.strictSame(elements(first.outputs.LAST), [padding, padding], type)
    t.strictSame(elements(second.outputs.LAST), elements(short))
    t.strictSame([first.outputs.Y.shape, elements(first.outputs.Y)], [[2, 1], elements(short)])
  }
})

t.test('any axes may vary, and each request gets back what it sent', async (t) => {
  const models = [
    ['frames', 'INT32', [-1, 3]],
    ['images', 'INT32', [3, -1, -1]],
    ['pages', 'BYTES', [-1, -1]],
    ['reshaped', 'INT32', [-1, 4, -1]],
  ]
  for (const [name, datatype, dims] of models) {
    const [sent, got] = [[], []]
    for (let seed = 0; seed < 40; seed++) {
      const chance = new Chance(seed)
      const split = chance.pick([
        [1, 1, 1, 1],
        [2, 0, 2],
        [1, 3],
      ])
      const shapes = split.map((rows) => [rows, ...dims.map((size) => (size === -1 ? chance.below(5) : size))])
      const tensors = shapes.map((shape) => filled(datatype, shape, () => chance.between(1, 9999)))
      const answers = await together(
        name,
        tensors.map((X) => ({ X })),
      )
      sent.push(tensors.map((X) => [X.shape, elements(X)]))
      got.push(answers.map(({ outputs: { Y } }) => [Y.shape, elements(Y)]))
    }
    t.strictSame(got, sent, name)
    t.equal(executions(name), 40)
  }
})

t.test('inputs are padded each to its own length, and an output may be trimmed like both', async (t) => {
  const requests = [
    { X: row(1, 2, 3), Z: row(10) },
    { X: row(4), Z: row(10, 100) },
    { X: { shape: [2, 2], data: [5, 6, 7, 8] }, Z: { shape: [2, 1], data: [1, -1] } },
  ]
  const answers = await together('pairs', requests)
  t.same(
    answers.map(({ outputs }) => outputs.Y.shape.join()),
    ['1,3,1', '1,1,2', '2,2,1'],
  )
  t.same(
    answers.map((answer) => values(answer).join()),
    ['10,20,30', '40,400', '5,6,-7,-8'],
  )
})

t.test('a batch input tells the lengths before padding', async (t) => {
  const answers = await together(
    'lengths',
    [row(1), row(1, 2, 3), row(1, 2), row(1)].map((X) => ({ X })),
  )
  t.same(
    answers.flatMap((answer) => values(answer, 'LENGTH')),
    [1, 3, 2, 1],
  )
})

t.test('a bad input fails only its own request', async (t) => {
  const answers = [row(1), row(2, 7), row(0, 1, 2), row(2)].map((X) => infer('lookup', { X }))
  await t.rejects(answers.splice(1, 1)[0], /model 'lookup' failed/)
  t.same(
    (await Promise.all(answers)).map((answer) => values(answer).join()),
    ['20', '10,20,30', '30'],
  )
})

t.test('an output that does not fit its trim is an error, in a batch and alone', async (t) => {
  const send = (...shape) => infer('doubled', { X: filled('FP32', shape, () => 1) })
  const [short, long] = [send(1, 2), send(3, 5)]
  const message = `output 'Y' has the shape [1,4], but its 'trim' needs 2 on axis 1, like input 'X' of the shape [1,2]`
  await t.rejects(short, { message: `model 'doubled' failed: ${message}` })
  await t.rejects(long, /\[3,10\], but its 'trim' needs 5/)
  await t.rejects(send(4, 1), /\[4,2\], but its 'trim' needs 1/)
})

t.test('a script gets requests of different lengths in one batch, as they were sent', async (t) => {
  for (const name of ['javascript', 'python']) {
    const rows = [row(1), row(2, 3), row(4, 5, 6), row(7)]
    const requests = rows.flatMap((X) => [{ X }, { X: row(0), Z: X }])
    const answers = await together(name, requests)
    t.same(
      answers.map((answer) => values(answer)),
      rows.flatMap(({ data }) => [data, data]),
      name,
    )
    t.equal(executions(name), 2, 'one with the optional input, and one without')
  }
})
