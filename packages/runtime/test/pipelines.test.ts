// Splitting, for_each and conditions, on real workers and Python processes. The simulation covers their combinations.
import t from 'tap'
import { Graph } from '../../../scripts/onnx/graph.ts'
import {
  addGraph,
  ensemble,
  gate,
  javascript,
  onnx,
  pipe,
  python,
  row,
  serve,
  step,
  tensor,
  values,
} from './support.ts'

const times = (count, make) => Array.from({ length: count }, (_, at) => make(at))

/** With three elements to a row and three rows to a piece, most pieces start at odd addresses. */
const ELEMENTS = {
  BOOL: (count) => Uint8Array.from(times(count, (at) => Number(at % 7 < 3))),
  FP16: (count) => Uint16Array.from(times(count, (at) => 0x3c00 + at)),
  FP64: (count) => Float64Array.from(times(count, (at) => at / 3)),
  BYTES: (count) => times(count, (at) => Buffer.from('é'.repeat(at % 4) + (at % 5 ? at : ''))),
}
const TYPES = Object.keys(ELEMENTS)
const eachType = (prefix, dims) => TYPES.map((type) => tensor(prefix + type, type, dims))
const ports = (from, to) => Object.fromEntries(TYPES.map((type) => [from + type, to + type]))
const signature = (maxBatchSize, dims) => ({ maxBatchSize, inputs: eachType('X', dims), outputs: eachType('Y', dims) })

function mirrorGraph() {
  const graph = new Graph()
  const order = graph.constant('INT64', [3], [2n, 1n, 0n])
  for (const type of TYPES) {
    graph.output(
      `Y${type}`,
      type,
      [-1, 3],
      graph.node('Gather', [graph.input(`X${type}`, type, [-1, 3]), order], { axis: 1 }),
    )
  }
  return graph.serialize()
}

const inPython = (index) => `
import triton_python_backend_utils as pb

class TritonPythonModel:
    def execute(self, requests):
        return [
            pb.InferenceResponse([pb.Tensor("Y" + x.name()[1:], x.as_numpy()[${index}].copy()) for x in request.inputs()])
            for request in requests
        ]
`
const inJavascript = (index) => `
export const execute = ({ inputs }) => Object.fromEntries(Object.entries(inputs).map(
  ([name, { shape, data }]) => ['Y' + name.slice(1), { shape, data: data.map((_, at) => data[${index}]) }]))`

/** Each leaves a whole tensor in its own store. */
const WRITERS = {
  arena: javascript(inJavascript('at'), signature(0, [-1, 3])),
  region: python(inPython(':'), signature(0, [-1, 3])),
}
/** Each turns every row around. */
const PIECES = { ...signature(3, [3]), extra: 'dynamic_batching {}' }
const READERS = {
  onnx: onnx(mirrorGraph(), PIECES),
  python: python(inPython(':, ::-1'), PIECES),
  javascript: javascript(inJavascript('at + 2 - 2 * (at % 3)'), PIECES),
}
const WAYS = {
  split: [{}, signature(100, [3])],
  for_each: [{ forEach: TYPES.map((type) => `t${type}`) }, signature(0, [-1, 3])],
  when: [
    { when: 'FLAG', otherwise: ports('Y', 't') },
    { ...signature(100, [3]), inputs: [...eachType('X', [3]), tensor('FLAG', 'BOOL')] },
  ],
}
const CASES = Object.keys(WAYS).flatMap((way) =>
  Object.keys(WRITERS).flatMap((writer) => Object.keys(READERS).map((reader) => ({ way, writer, reader }))),
)
const nameOf = ({ way, writer, reader }) => `${way}_${writer}_${reader}`

function pipeline({ way, writer, reader }) {
  const [fields, spec] = WAYS[way]
  const write = { model: writer, inputs: ports('X', 'X'), outputs: ports('Y', 't') }
  return ensemble([write, { model: reader, inputs: ports('X', 't'), outputs: ports('Y', 'Y'), ...fields }], spec)
}

const LIST = { inputs: [tensor('X', 'FP32', [-1])], outputs: [tensor('Y', 'FP32', [-1, 1])] }
const over = (model, spec) => ensemble([step(model, 'X', 'Y', { forEach: ['X'] })], { ...LIST, ...spec })
const held = gate(t)

const { infer, statistics } = await serve(t, {
  ...WRITERS,
  ...READERS,
  ...Object.fromEntries(CASES.map((one) => [nameOf(one), pipeline(one)])),

  held: javascript(held.source, { maxBatchSize: 2 }),
  over_held: over('held'),

  narrow: onnx(addGraph(), {
    maxBatchSize: 2,
    extra: 'dynamic_batching { default_queue_policy { max_queue_size: 1 } }',
  }),
  twice: ensemble(pipe('narrow', 'narrow'), { maxInflightRequests: 2 }),
  over_narrow: over('narrow', { maxInflightRequests: 1 }),
  over_twice: over('twice', { maxInflightRequests: 1 }),

  /** Gives as many elements as the hundreds of X, and one more. */
  picky: javascript(
    `export function execute({ inputs: { X } }) {
      if (X.data.includes(13)) throw new Error('unlucky')
      const width = 1 + Math.floor(X.data[0] / 100)
      return { Y: { shape: [X.shape[0], width], data: new Float32Array(X.shape[0] * width) } }
    }`,
    {
      maxBatchSize: 4,
      inputs: [tensor('X'), tensor('Z', 'FP32', [1], { optional: true })],
      outputs: [tensor('Y', 'FP32', [-1])],
    },
  ),
  over_picky: over('picky', { outputs: [tensor('Y', 'FP32', [-1, -1])] }),
  over_both: ensemble([{ model: 'picky', inputs: { X: 'X', Z: 'Z' }, outputs: { Y: 'Y' }, forEach: ['X', 'Z'] }], {
    inputs: [tensor('X', 'FP32', [-1]), tensor('Z', 'FP32', [-1])],
    outputs: [tensor('Y', 'FP32', [-1, -1])],
  }),
})

for (const one of CASES) {
  t.test(`${one.way}, from the ${one.writer} to ${one.reader}`, async (t) => {
    for (const count of [0, 1, 100]) {
      const flags = times(count, (at) => one.way !== 'when' || at % 5 < 2)
      const inputs = Object.fromEntries(
        TYPES.map((type) => [`X${type}`, { shape: [count, 3], data: ELEMENTS[type](3 * count) }]),
      )
      const flag = one.way === 'when' && { FLAG: { shape: [count, 1], data: flags } }
      const before = Number(statistics(one.reader).inference_count)
      const { outputs } = await infer(nameOf(one), { ...inputs, ...flag })

      const listed = (data) => Array.from(data, (element) => (element.length >= 0 ? [...element] : Number(element)))
      const got = TYPES.map((type) => [outputs[`Y${type}`].shape, listed(outputs[`Y${type}`].data)])
      const mirrored = (_, at, all) => all[flags[Math.floor(at / 3)] ? at + 2 - 2 * (at % 3) : at]
      const due = TYPES.map((type) => [[count, 3], listed(inputs[`X${type}`].data).map(mirrored)])
      t.equal(JSON.stringify(got), JSON.stringify(due), `${count} rows`)
      t.equal(Number(statistics(one.reader).inference_count) - before, flags.filter(Boolean).length, 'rows that ran')
    }
  })
}

t.test('a small request overtakes a large one', async (t) => {
  const finished = []
  const ask = (name, data) => infer('over_held', { X: row(...data) }).then(() => finished.push(name))
  const large = ask('large', times(100, Number))
  await held.holds(1)
  const small = ask('small', [1000])
  held.open()
  await Promise.all([large, small])
  t.same(finished, ['small', 'large'])
  t.ok(held.batches.flat().indexOf(1000) <= 2, `it ran after a few of 50 pieces: ${held.batches.slice(0, 5)}`)
})

t.test('a hundred slices pass a queue of one, directly and in a nested ensemble', async (t) => {
  const numbers = times(100, Number)
  for (const [name, added] of Object.entries({ over_narrow: 1, over_twice: 2 })) {
    const answers = await Promise.all(times(3, () => infer(name, { X: row(...numbers) })))
    t.same(
      answers.map((answer) => values(answer)),
      times(3, () => numbers.map((x) => x + added)),
    )
  }
})

t.test('errors name the ensemble, the step and the slice', async (t) => {
  const failure = (name, inputs) => infer(name, inputs).then(t.fail, ({ code, message }) => `${code} ${message}`)
  t.equal(
    await failure('over_picky', { X: row(...times(20, Number)) }),
    "INTERNAL in ensemble 'over_picky', step 1 ('picky'): slice 13 of row 0: model 'picky' failed: unlucky",
  )
  t.equal(
    await failure('over_picky', { X: { shape: [2, 3], data: [1, 2, 3, 4, 13, 6] } }),
    "INTERNAL in ensemble 'over_picky', step 1 ('picky'): slice 1 of row 1: model 'picky' failed: unlucky",
  )
  t.equal(
    await failure('over_picky', { X: row(1, 2, 3, 4, 100) }),
    "INVALID_ARG in ensemble 'over_picky', step 1 ('picky'): output 'Y' needs one shape throughout, but is [2] for slice 4 of row 0 and [1] for slice 0 of row 0",
  )
  t.equal(
    await failure('over_both', { X: row(1, 2, 3), Z: row(1, 2) }),
    "INVALID_ARG in ensemble 'over_both', step 1 ('picky'): for_each needs equally many slices, but tensor 'X' has 3 and 'Z' has 2",
  )
})
