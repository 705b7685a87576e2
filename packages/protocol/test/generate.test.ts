import {
  decodeGenerateRequest,
  decodeGenerateResponse,
  encodeEvent,
  encodeGenerateRequest,
  toText,
  writeGenerateResponse,
  EventReader,
} from '@consort/protocol'
import { decodeTensor, encodeTensor } from '@consort/tensor'
import t from 'tap'

const modelOf = (datatype, dims, maxBatchSize = 0, name = 'x') => ({ maxBatchSize, inputs: [{ name, datatype, dims }] })
const decode = (json, model = modelOf('INT32', [-1]), reserve?) =>
  decodeGenerateRequest([Buffer.from(json)], model, reserve)
const tensorOf = ({ inputs: [{ datatype, shape, parts }] }) => decodeTensor({ datatype, shape, bytes: parts[0] })

const encodeGenerateResponse = (response) => toText((write) => writeGenerateResponse(response, write))

t.test('the last variable axis takes the elements', async (t) => {
  const cases = [
    [[1], 0, '7', [1]],
    [[1], 8, '7', [1, 1]],
    [[1], 8, '[7]', [1, 1]],
    [[-1], 8, '[1,2,3]', [1, 3]],
    [[-1], 8, '[]', [1, 0]],
    [[2, 2], 0, '[1,2,3,4]', [2, 2]],
    [[-1, -1, 2], 8, '[1,2,3,4,5,6]', [1, 1, 3, 2]],
    [[2], 8, '[1,2,3,4,5,6]', [3, 2]],
  ]
  for (const [dims, maxBatchSize, value, shape] of cases) {
    t.strictSame(decode(`{"x":${value}}`, modelOf('INT32', dims, maxBatchSize)).inputs[0].shape, shape)
  }
})

t.test('values are exact', async (t) => {
  const cases = [
    ['INT64', '-9007199254740993', BigInt64Array.of(-(2n ** 53n) - 1n)],
    ['UINT64', '[18446744073709551615,0]', BigUint64Array.of(2n ** 64n - 1n, 0n)],
    ['FP32', '[NaN,-Infinity]', Float32Array.of(NaN, -Infinity)],
    ['BOOL', 'false', Uint8Array.of(0)],
    ['BYTES', '"né\\n"', [Buffer.from('né\n')]],
  ]
  for (const [datatype, value, data] of cases) {
    t.strictSame(tensorOf(decode(`{"x":${value}}`, modelOf(datatype, [-1]))).data, data)
  }
})

t.test('every other key is a parameter, and none is reserved', async (t) => {
  const { inputs, ...request } = decode(
    '{"id":"r","priority":2,"gone":null,"parameters":{"x":1,"sequence_id":9007199254740993,"__proto__":true}}',
  )
  t.equal(inputs.length, 1)
  t.strictSame(request, {
    id: 'r',
    parameters: { id: 'r', priority: 2, sequence_id: 2n ** 53n + 1n, ['__proto__']: true },
    priority: 0,
    timeoutUs: 0,
    sequence: undefined,
    outputs: [],
  })
  for (const name of ['id', 'parameters']) {
    t.has(decode(`{"${name}":5}`, modelOf('INT32', [1], 0, name)), { id: '', inputs: [{ name }] })
  }
})

t.test('a bad request names its key', async (t) => {
  const cases = [
    ['', /expected a value/],
    ['[]', /the body must be a JSON object/],
    ['{"x":[1,2],"\\u0078":[1,2]}', /key "x" is given twice/],
    ['{"parameters":{"a":1,"a":1}}', /key "a" is given twice/],
    ['{"parameters":{"x":[1,2]},"x":[1,2]}', /key 'x' is given twice/],
    ['{"x":[1,2,3]}', /input 'x' has 3 elements.*\[-1,2\]/],
    ['{"x":[[1],[2]]}', /input 'x' must be one value or a flat array/],
    ['{"x":[1,"2"]}', /input 'x' is INT8, which cannot hold element 1/],
    ['{"x":[1,128]}', /input 'x' is INT8, which cannot hold element 1/],
    ['{"y":[1]}', /parameter 'y' \(the model has no input of that name\) must be/],
    ['{"parameters":{"parameters":{}}}', /parameter 'parameters'/],
    ['{"id":1}', /id must be a string/],
  ]
  for (const [json, message] of cases) {
    t.throws(() => decode(json, modelOf('INT8', [-1, 2])), { code: 'INVALID_ARG', message }, json)
  }
  t.throws(() => decode('{"x":[1,2]}', modelOf('INT8', [1])), /input 'x' has 2 elements/)
  t.equal(decode('{"x":1}', modelOf('FP16', [1])).inputs[0].parts[0].readUInt16LE(), 0x3c00)
})

t.test('a response is flat, and an output of one element is a scalar', async (t) => {
  const output = (name, datatype, shape, data) => ({ name, ...encodeTensor(name, { datatype, shape, data }) })
  const response = {
    id: '',
    modelName: 'm',
    modelVersion: 2,
    parameters: { n: 2n ** 63n, text: 'hidden by the output' },
    outputs: [
      output('text', 'BYTES', [1, 1], ['a\n"']),
      output('big', 'INT64', [1], [2n ** 53n + 1n]),
      output('pair', 'FP32', [2, 1], [NaN, 0.5]),
      output('error', 'BYTES', [1], ['an output']),
      output('none', 'BOOL', [0], []),
    ],
  }
  const json = encodeGenerateResponse(response)
  t.equal(
    json,
    '{"n":9223372036854775808,"text":"a\\n\\"","model_name":"m","model_version":"2","big":9007199254740993,' +
      '"pair":[NaN,0.5],"error":"an output","none":[]}',
  )
  t.has(decodeGenerateResponse(Buffer.from(json)), { big: 2n ** 53n + 1n, pair: [NaN, 0.5], error: 'an output' })
  t.match(encodeGenerateResponse({ ...response, id: 'r' }), '"id":"r"')
  t.equal(decodeGenerateResponse(Buffer.from('{"error":"why"}')), 'why')
})

t.test('a client may pass bigints and typed arrays', async (t) => {
  t.equal(
    encodeGenerateRequest({ a: 2n ** 63n, b: Float32Array.of(NaN, 1), c: undefined, parameters: { d: ['x'] } }),
    '{"a":9223372036854775808,"b":[NaN,1],"parameters":{"d":["x"]}}',
  )
  for (const bad of [{ shape: [1], data: [1] }, [undefined], [[1]], () => {}]) {
    t.throws(() => encodeGenerateRequest({ bad }), { code: 'INVALID_ARG', message: /'bad' must be/ })
  }
})

t.test('events are found wherever the chunks end', async (t) => {
  const bytes = Buffer.from(
    `${encodeEvent('"é"').join('')}: alive\n\nevent: x\r\ndata:[1,\r\ndata: 2]\r\nid: 4\r\n\r\n`,
  )
  for (let size = 1; size <= bytes.length; size++) {
    const reader = new EventReader()
    const events = []
    for (let at = 0; at < bytes.length; at += size) events.push(...reader.read(bytes.subarray(at, at + size)))
    t.strictSame([...events.map((event) => JSON.parse(event)), reader.isInsideEvent], ['é', [1, 2], false])
  }
  for (const cut of ['da', 'data: 1', 'data: 1\n']) {
    const reader = new EventReader()
    t.strictSame([reader.read(Buffer.from(cut)), reader.isInsideEvent], [[], true])
  }
})
