import t from 'tap'
import { DATA_TYPES, ELEMENT_TYPES, Graph } from '../onnx/graph.ts'
import { runOnnx } from './support.ts'

t.test('constants of every data type hold their values', async (t) => {
  const cases = {
    BOOL: ['BOOL', [true, false]],
    UINT8: ['UINT8', [0, 255]],
    UINT16: ['UINT16', [0, 65535]],
    UINT32: ['UINT32', [0, 2 ** 32 - 1]],
    UINT64: ['UINT64', [1n, 2n ** 63n], [1, 2 ** 63]],
    INT8: ['INT8', [-128, 127]],
    INT16: ['INT16', [-32768, 32767]],
    INT32: ['INT32', [-(2 ** 31), 7]],
    INT64: ['INT64', [-(2 ** 40), 7]],
    FP16: ['FLOAT16', [0x3c00, 0xc000], [1, -2]],
    BF16: ['BFLOAT16', [0x3f80, 0xc000], [1, -2]],
    FP32: ['FLOAT', Float32Array.of(9, 0.5, -1).subarray(1), [0.5, -1]],
    FP64: ['DOUBLE', [0.1, 1e300]],
    BYTES: ['STRING', ['né', '']],
  }
  const values = new Graph()
  const types = new Graph()
  for (const datatype of DATA_TYPES) {
    const constant = values.constant(datatype, [2], cases[datatype][1])
    // NumPy has no BF16.
    if (datatype === 'BF16') values.output(datatype, 'FP32', [2], values.node('Cast', [constant], { to: 1 }))
    else values.output(datatype, datatype, [2], constant)
    types.output(`${datatype} out`, datatype, [-1, 3], types.input(datatype, datatype, [-1, 3]))
  }
  const [{ outputs }, { ports }] = runOnnx([{ model: values.serialize(), inputs: {} }, { model: types.serialize() }])
  for (const [index, datatype] of DATA_TYPES.entries()) {
    const [onnxName, given, expected = given] = cases[datatype]
    t.strictSame(outputs[datatype], expected, datatype)
    t.strictSame(ports[index], [datatype, onnxName, [-1, 3]])
  }
})

t.test('attributes of every kind arrive', async (t) => {
  const graph = new Graph()
  const x = graph.input('x', 'FP32', [2, 2])
  const constant = (attributes) => graph.node('Constant', [], attributes)
  graph.output('zero', 'FP32', [4, 2], graph.node('Concat', [x, x], { axis: 0 }))
  graph.output('negative', 'FP32', [2, 4], graph.node('Concat', [x, x], { axis: -1 }))
  graph.output('ints', 'FP32', [2, 2], graph.node('Transpose', [x], { perm: [1, 0] }))
  graph.output('float', 'FP32', [2, 2], graph.node('LeakyRelu', [x], { alpha: { float: 2 } }))
  graph.output('floats', 'FP32', [2], constant({ value_floats: { float: [0.5, 1] } }))
  graph.output('string', 'FP32', [], graph.node('Einsum', [x], { equation: 'ij->' }))
  graph.output('strings', 'BYTES', [2], constant({ value_strings: ['a', 'b'] }))
  graph.output('tensor', 'INT32', [1, 2], constant({ value: { datatype: 'INT32', shape: [1, 2], data: [5, 6] } }))

  const [{ outputs }] = runOnnx([{ model: graph.serialize(), inputs: { x: JSON.parse('[[1,-2],[3,4]]') } }])
  t.strictSame(Object.fromEntries(Object.entries(outputs).map(([name, value]) => [name, JSON.stringify(value)])), {
    zero: '[[1,-2],[3,4],[1,-2],[3,4]]',
    negative: '[[1,-2,1,-2],[3,4,3,4]]',
    ints: '[[1,3],[-2,4]]',
    float: '[[1,-4],[3,4]]',
    floats: '[0.5,1]',
    string: '6',
    strings: '["a","b"]',
    tensor: '[[5,6]]',
  })
})

t.test('a loop body reads outer values, and a result can be several outputs', async (t) => {
  const graph = new Graph()
  const [start, step] = graph.multiNode('Split', [graph.input('x', 'FP32', [2])], 2)
  const body = graph.subgraph()
  const index = body.node('Cast', [body.input('index', 'INT64', [])], { to: ELEMENT_TYPES.FP32 })
  body.output('go_on', 'BOOL', [], body.input('going', 'BOOL', []))
  body.output('next', 'FP32', [1], body.node('Sum', [body.input('total', 'FP32', [1]), step, index]))
  const total = graph.node('Loop', [graph.constant('INT64', [], [3]), undefined, start], { body })
  graph.output('first', 'FP32', [1], total)
  graph.output('second', 'FP32', [1], total)
  graph.output('step', 'FP32', [1], step)

  const [{ outputs }] = runOnnx([{ model: graph.serialize(), inputs: { x: [100, 10] } }])
  t.strictSame(outputs, { first: [133], second: [133], step: [10] })
})

t.test('mistakes that would give a wrong graph are refused', async (t) => {
  const graph = new Graph()
  t.throws(() => graph.constant('FP32', [3], [1, 2]), /2 elements do not fill FP32 \[3\]/)
  t.throws(() => graph.constant('FP32', [2], Float64Array.of(1, 2)), /4 elements/)
  t.throws(() => graph.constant('BYTES', [1], Uint8Array.of(1)), /list of strings/)
  graph.node('LeakyRelu', [graph.input('x', 'FP32', [1])], { alpha: 0.5 })
  t.throws(() => graph.serialize(), /alpha: write a float as \{ float: 0.5 \}/)
})
