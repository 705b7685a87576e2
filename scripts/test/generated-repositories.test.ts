import { Consort } from 'consort'
import t from 'tap'
import { generateRepository } from '../generate.ts'
import { DATA_TYPES } from '../onnx/graph.ts'

const HALF_BITS = { 1: 0x3c00, 2: 0x4000, 3: 0x4200, 4: 0x4400 }

/** A tensor of small integers, in any data type. BF16 is only ever copied, so any bits will do for it. */
function tensor(datatype, shape, values) {
  if (datatype === 'FP16' || datatype === 'BF16') return { shape, data: Uint16Array.from(values, (n) => HALF_BITS[n]) }
  return { shape, data: values.map({ BYTES: String, BOOL: (n) => n % 2 }[datatype] ?? Number) }
}

const plain = (tensors) =>
  Object.fromEntries(
    Object.entries(tensors).map(([name, { shape, data }]) => [
      name,
      { shape, data: Array.from(data, (element) => `${ArrayBuffer.isView(element) ? Buffer.from(element) : element}`) },
    ]),
  )

const repository = t.testdir()
const cases = []

function add(options, shape, inputs, outputs) {
  const { ensemble } = generateRepository(repository, options)
  const tensors = (values, shape) =>
    Object.fromEntries(Object.entries(values).map(([name, row]) => [name, tensor(options.datatype, shape, row)]))
  const outputShape = options.outputDims ? [1, ...options.outputDims] : shape
  cases.push({ ensemble, inputs: tensors(inputs, shape), outputs: tensors(outputs, outputShape) })
}

const operands = { INPUT0: [3, 2], INPUT1: [1, 1] }
const results = { OUTPUT0: [4, 3], OUTPUT1: [2, 1] }

for (const datatype of DATA_TYPES) {
  const options = { datatype, dims: [2], suffix: `_${datatype}` }
  add({ ...options, kind: 'identity' }, [1, 2], { INPUT0: [3, 2] }, { OUTPUT0: [3, 2] })
  if (datatype !== 'BOOL' && datatype !== 'BF16') add(options, [1, 2], operands, results)
}
for (const layout of ['fan', 'nested']) {
  const options = { layout, dims: [-1], maxBatchSize: 0, version: 2, suffix: `_${layout}` }
  const copies = layout === 'fan' ? { OUTPUT0: [3, 2], OUTPUT1: [3, 2] } : { OUTPUT0: [3, 2] }
  add(options, [2], operands, results)
  add({ ...options, kind: 'identity' }, [2], { INPUT0: [3, 2] }, copies)
}
add({ layout: 'nested', dims: [2], outputDims: [2, 1], suffix: '_reshaped' }, [1, 2], operands, results)
const steps = [
  { model: 'adder', inputs: { INPUT0: 'x', INPUT1: 'x' }, outputs: { OUTPUT0: 'twice' } },
  { model: 'ensemble_add_sub_FP32', inputs: { INPUT0: 'twice', INPUT1: 'x' }, outputs: { OUTPUT0: 'thrice' } },
]
add({ steps, dims: [2], name: 'given' }, [1, 2], { x: [1, 5] }, { thrice: [3, 15] })

const totals = [
  { layout: 'plain', datatype: 'FP16', strategy: 'oldest' },
  { layout: 'fan', datatype: 'BYTES', sequenceIds: 'string' },
  { layout: 'nested', datatype: 'INT8', strategy: 'oldest', sequenceIds: 'number', dims: [-1], maxBatchSize: 0 },
].map((options) => ({
  ...options,
  ...generateRepository(repository, {
    kind: 'running_total',
    dims: [2],
    suffix: `_total_${options.layout}`,
    ...options,
  }),
}))

const consort = await Consort.open({ modelRepository: repository })
t.teardown(() => consort.close())

t.test('every generated ensemble loads and answers', async (t) => {
  for (const { ensemble, inputs, outputs } of cases) {
    t.strictSame(plain((await consort.infer(ensemble, inputs)).outputs), plain(outputs), ensemble)
  }
})

t.test('a running total is kept for each sequence', async (t) => {
  for (const { ensemble, layout, datatype, sequenceIds, maxBatchSize } of totals) {
    const row = (...values) => tensor(datatype, maxBatchSize === 0 ? [2] : [1, 2], values)
    const idOf = sequenceIds === 'string' ? String : Number
    const send = async (id, values, flags, model = ensemble) =>
      plain((await consort.infer(model, { INPUT0: row(...values) }, { sequence: { id: idOf(id), ...flags } })).outputs)
    await Promise.all([send(1, [1, 2], { start: true }), send(2, [3, 1], { start: true })])
    const expected = (total, before) =>
      plain({ OUTPUT0: row(...total), ...(layout === 'fan' && { OUTPUT1: row(...before) }) })
    t.strictSame(
      await Promise.all([send(1, [1, 1], { end: true }), send(2, [1, 2], { end: true })]),
      [expected([2, 3], [1, 2]), expected([4, 3], [3, 1])],
      ensemble,
    )
    const alone = await send(7, [1, 1], { start: true, end: true }, `accumulator_total_${layout}`)
    t.strictSame(alone.SEQUENCE_ID?.data, sequenceIds && ['7'])
  }
})
