import { configTextOf } from '@consort/config'
import t from 'tap'
import { complete, expectDiagnostics, read, tensor } from './helpers.ts'

const ONNX = 'backend: "onnxruntime" max_batch_size: 4'
const X = tensor('input', 'x', '-1')
const Y = tensor('output', 'y', '-1')
const PAD = 'pad { input: "x" }'
const TRIM = 'trim { output: "y" like: "x" }'
const config = (batching, tensors = `${X} ${Y}`, head = ONNX) => `${head} ${tensors} dynamic_batching { ${batching} }`

t.test('names become indices, and axes are those that the model sees', async (t) => {
  const tensors = [
    tensor('input', 'fixed'),
    tensor('input', 'x', '4, -1', 'reshape { shape: [2, 2, -1] }'),
    tensor('input', 'z', '-1, 3'),
    tensor('input', 'ragged', '-1', 'allow_ragged_batch: true'),
    tensor('output', 'sum'),
    tensor('output', 'y', '-1, 5, -1'),
  ]
  const batching = `${PAD} pad { input: "z" value: 1 } trim { output: "y" like: "z" } ${TRIM}`
  t.strictSame(complete(config(batching, tensors.join(' '), 'max_batch_size: 4')).config.padding, {
    maxShare: 0.2,
    inputs: [false, true, true, true],
    elements: [undefined, new Uint8Array(4), Uint8Array.of(0, 0, 0x80, 0x3f), undefined],
    trims: [
      [],
      [
        { axis: 1, input: 2, inputAxis: 1 },
        { axis: 3, input: 1, inputAxis: 3 },
      ],
    ],
  })
  t.equal(complete(config(`${PAD} ${TRIM} max_padding: 0`)).config.padding.maxShare, 0, 'an explicit 0')
})

t.test('the reported config has only the fields that were written', async (t) => {
  const added = (batching) => Object.entries(complete(config(batching)).config.json.dynamic_batching).slice(6)
  t.strictSame(added(''), [])
  t.strictSame(added(`pad { input: "x" value: 0 } ${TRIM} max_padding: 0`), [
    ['pad', [{ input: 'x', value: 0 }]],
    ['trim', [{ output: 'y', like: 'x' }]],
    ['max_padding', 0],
  ])
})

t.test('the reported config is plain JSON, and loads again', async (t) => {
  for (const value of ['-inf', 'nan', '0.5']) {
    const { json, padding } = complete(config(`pad { input: "x" value: ${value} } ${TRIM}`)).config
    t.strictSame(complete(configTextOf(JSON.stringify(json))).config.padding, padding, value)
  }
})

t.test("a value becomes an element of its input's type, or an error", async (t) => {
  const cases = [
    ['BOOL', 'value: 1', '01'],
    ['BOOL', 'value: 2', /whole numbers from 0 to 1$/],
    ['INT8', 'value: -128', '80'],
    ['INT8', 'value: 128', /from -128 to 127$/],
    ['UINT16', 'value: -1', /from 0 to 65535$/],
    ['INT32', 'value: 0.5', /'value' 0.5, but TYPE_INT32 holds whole numbers/],
    ['INT32', 'value: nan', /holds whole numbers/],
    ['INT64', 'value: -9007199254740991', 'ffe0000000000001'],
    ['INT64', 'value: 9007199254740993', /may have been rounded; write it in quotes, as 'string_value'/],
    ['INT64', 'string_value: "9007199254740993"', '0020000000000001'],
    ['INT64', 'string_value: "9223372036854775808"', /to 9223372036854775807$/],
    ['INT64', 'string_value: ""', /holds whole numbers/],
    ['UINT64', 'string_value: "18446744073709551615"', 'ffffffffffffffff'],
    ['FP16', 'value: 0.1', '2e66'],
    ['FP16', 'value: -65504', 'fbff'],
    ['FP16', 'value: 2049', '6800'],
    ['FP16', 'value: 2047.9', '6800'],
    ['FP16', 'value: 6e-8', '0001'],
    ['FP16', 'value: -inf', 'fc00'],
    ['FP16', 'value: nan', '7e00'],
    ['FP16', 'value: 65520', /TYPE_FP16 cannot hold/],
    ['FP16', 'value: 1e-9', /TYPE_FP16 cannot hold/],
    ['BF16', 'value: -1e9', 'ce6e'],
    ['FP32', 'value: -inf', 'ff800000'],
    ['FP32', 'value: 1e39', /TYPE_FP32 cannot hold/],
    ['FP32', 'string_value: "1"', /takes a 'value'/],
    ['FP64', 'value: 0.1', '3fb999999999999a'],
    ['STRING', '', ''],
    ['STRING', 'string_value: "é"', 'a9c3'],
    ['STRING', 'string_value: "\\0"', /has a NUL/],
    ['STRING', 'value: 0', /takes a 'string_value'/],
  ]
  for (const [type, value, expected] of cases) {
    const tensors = `${X.replace('FP32', type)} ${Y}`
    const text = config(`pad { input: "x" ${value} }`, tensors, 'backend: "javascript" max_batch_size: 4')
    if (expected instanceof RegExp) t.match(read(text).diagnostics, [{ tensor: 'x', message: expected }], value)
    else t.equal(Buffer.from(complete(text).config.padding.elements[0]).reverse().toString('hex'), expected, value)
  }
})

t.test('each mistake gets one diagnostic', async (t) => {
  const scatter = 'batch_output { target_name: "y" source_input: "x" }'
  const cases = [
    [
      config(`${PAD} ${TRIM}`, `${X} ${tensor('input', 'z', '2, -1')} ${Y}`),
      `'z' has the variable 'dims' [2,-1], but no 'pad'`,
    ],
    [config(`pad { input: "X" } ${TRIM}`), `unknown input 'X': the inputs are 'x'; did you mean 'x'?`],
    [config(`pad { value: 1 } ${TRIM}`), `a 'pad' must specify 'input'`],
    [config(`pad { inptu: "x" } ${TRIM}`), `unknown field 'inptu'`],
    [config(`${PAD} ${PAD} ${TRIM}`), 'more than once'],
    [config(PAD, `${tensor('input', 'x')} ${Y}`), 'nothing to pad'],
    [
      config(PAD, `${tensor('input', 'x', '-1', 'allow_ragged_batch: true')} ${Y}`),
      `conflicts with its 'allow_ragged_batch'`,
    ],
    [config(`${PAD} ${TRIM}`, undefined, 'backend: "onnxruntime"'), `'max_batch_size' is 0`],
    [config(PAD), `padding could show in it; add trim { output: "y" like: "x" }`],
    [config(TRIM), `is like input 'x', which has no 'pad'`],
    [config(`${PAD} trim { output: "w" like: "x" }`), `unknown output 'w'`],
    [config(`${PAD} trim { output: "y" }`), `a 'trim' must specify 'like'`],
    [
      config(`${PAD} ${TRIM}`, `${X} ${tensor('output', 'y', '-1, -1')}`),
      `with 2 variable sizes, but is trimmed like 'x', with 1`,
    ],
    [config(`${PAD} ${TRIM}`, `${X} ${tensor('output', 'y')}`), 'with 0 variable sizes'],
    [config(`${PAD} ${TRIM}`, `${X} ${Y} ${scatter}`), `both a 'trim' and a 'batch_output'`],
    [config(PAD, `${X} ${Y} ${scatter}`), `whose source 'x' is padded`],
    ...['-0.1', '20', 'nan'].map((share) => [config(`${PAD} ${TRIM} max_padding: ${share}`), 'must be from 0 to 1']),
    [config('max_padding: 0.5'), `there is no 'pad'`, 'warning'],
  ]
  for (const [text, says, severity = 'error'] of cases) {
    expectDiagnostics(t, says, read(text).diagnostics, [{ says, severity }])
  }
})

t.test("the tensors of a model's file are checked like declared ones", async (t) => {
  const tensors = (...names) => names.map((name) => ({ name, datatype: 'INT64', shape: [-1, -1] }))
  const facts = { backend: 'onnxruntime', file: { inputs: tensors('x', 'mask'), outputs: tensors('y') } }
  const completed = (batching) => complete(config(batching, '', 'max_batch_size: 8'), facts)
  expectDiagnostics(t, 'unlisted', completed(`${PAD} ${TRIM}`).diagnostics, [{ tensor: 'mask', says: `no 'pad'` }])
  t.strictSame(completed(`${PAD} pad { input: "mask" } ${TRIM}`).config.padding.inputs, [true, true])
})
