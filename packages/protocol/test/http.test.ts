import { deepStrictEqual } from 'node:assert'
import {
  decodeInferRequest,
  decodeInferResponse,
  encodeInferRequest,
  encodeInferResponse,
  joinBody,
  parseJsonLength,
  toInferRequest,
  toInferResult,
} from '@consort/protocol'
import { ARRAY_TYPES, DATA_TYPES, decodeTensor, elementCount, encodeTensor } from '@consort/tensor'
import fc from 'fast-check'
import t from 'tap'

const NO_MODEL = { maxBatchSize: 0, inputs: [] }

function decode(json, tail?, reserve?) {
  const head = Buffer.from(typeof json === 'string' ? json : JSON.stringify(json))
  const body = tail ? { chunks: [head, tail], jsonLength: head.length } : { chunks: [head] }
  return decodeInferRequest(body, NO_MODEL, reserve)
}
const withInput = (fields) => ({ inputs: [{ name: 'x', datatype: 'FP32', shape: [1], data: [1], ...fields }] })
const withData = (datatype, shape, data) =>
  `{"inputs":[{"name":"x","datatype":"${datatype}","shape":[${shape}],"data":${data}}]}`
const withSize = (size) => withInput({ data: undefined, parameters: { binary_data_size: size } })
const tensorOf = ({ datatype, shape, parts }) => decodeTensor({ datatype, shape, bytes: Buffer.concat(parts) })

t.test('JSON data', async (t) => {
  const cases = [
    ['BOOL', [2], '[true,false]', Uint8Array.of(1, 0)],
    ['INT8', [2, 2], '[[-128,127],[1.0,-0]]', Int8Array.of(-128, 127, 1, 0)],
    ['UINT16', [3], '[[1],2,[[],[3]]]', Uint16Array.of(1, 2, 3)],
    ['UINT8', [1], `${'['.repeat(100)}7${']'.repeat(100)}`, Uint8Array.of(7)],
    ['INT64', [2], '[-9223372036854775808,9007199254740993]', BigInt64Array.of(-(2n ** 63n), 2n ** 53n + 1n)],
    ['UINT64', [2], '[18446744073709551615,1]', BigUint64Array.of(2n ** 64n - 1n, 1n)],
    ['FP32', [4], '[NaN,-Infinity,-0,0.1]', Float32Array.of(NaN, -Infinity, -0, 0.1)],
    ['FP64', [], '[10000000000000000000]', Float64Array.of(1e19)],
    ['FP64', [0, 4], '[]', new Float64Array()],
    ['BYTES', [3], '["né","","\\u0000\\ud83d\\ude00"]', ['né', '', '\0😀'].map((text) => Buffer.from(text))],
  ]
  for (const [datatype, shape, text, data] of cases) {
    const [input] = decode(withData(datatype, shape, text)).inputs
    t.doesNotThrow(
      () => deepStrictEqual(tensorOf(input), { datatype, shape, data }),
      `${datatype} ${text.slice(0, 30)}`,
    )
  }
})

t.test('reserved parameters become fields, and the rest stay exact', async (t) => {
  const { parameters, ...request } =
    decode(`{"id":"a","inputs":[],"parameters":{"priority":18446744073709551615,"timeout":5,
    "sequence_id":9007199254740993,"sequence_start":true,"binary_data_output":true,"__proto__":"p","n":-9007199254740993,"f":0.5}}`)
  t.strictSame(request, {
    id: 'a',
    priority: Number.MAX_SAFE_INTEGER,
    timeoutUs: 5,
    sequence: { id: 2n ** 53n + 1n, start: true, end: false },
    inputs: [],
    outputs: [],
    binaryOutputs: true,
  })
  t.strictSame(Object.entries(parameters).flat(), ['__proto__', 'p', 'n', -(2n ** 53n) - 1n, 'f', 0.5])
  t.equal(decode({ inputs: [], parameters: { sequence_id: 0 } }).sequence, undefined)
  t.match(decode({ id: null, parameters: null, outputs: null, ...withInput({ parameters: null }) }), { id: '' })
})

t.test('binary_data_output does not reach the outputs that are listed', async (t) => {
  const outputs = [{ name: 'a' }, { name: 'b', parameters: { binary_data: true, classification: 3 } }]
  const request = decode({ inputs: [], outputs, parameters: { binary_data_output: true } })
  t.strictSame(request.binaryOutputs, new Set(['b']))
  t.strictSame(request.outputs, [
    { name: 'a', classification: 0 },
    { name: 'b', classification: 3 },
  ])
})

t.test('a bad request names its field', async (t) => {
  const cases = [
    ['[]', /the body must be a JSON object, not an array/],
    [{}, /inputs is missing/],
    [{ inputs: [7] }, /inputs\[0\] must be an object, not 7/],
    [{ id: 7, inputs: [] }, /id must be a string/],
    [{ inputs: [], outputs: ['y'] }, /outputs\[0\] must be an object/],
    [{ inputs: [], outputs: {} }, /outputs must be an array/],
    [{ inputs: [], outputs: [{ name: 'y', parameters: { binary_data: 1 } }] }, /binary_data of output 'y'/],
    [{ inputs: [], outputs: [{ name: 'y', parameters: { classification: -1 } }] }, /classification of output 'y'/],
    [{ inputs: [], parameters: [] }, /parameters of the request must be an object/],
    [{ inputs: [], parameters: { a: {} } }, /parameter 'a' must be a string, a number/],
    [{ inputs: [], parameters: { triton_x: 1 } }, /parameter 'triton_x' has a reserved name/],
    [{ inputs: [], parameters: { priority: -1 } }, /parameter 'priority'/],
    [{ inputs: [], parameters: { timeout: '5' } }, /parameter 'timeout'/],
    [{ inputs: [], parameters: { sequence_id: 1.5 } }, /parameter 'sequence_id'/],
    [{ inputs: [], parameters: { sequence_end: 1 } }, /parameter 'sequence_end'/],
    [withInput({ name: undefined }), /inputs\[0\].name is missing/],
    [withInput({ datatype: 'constructor' }), /datatype of input 'x' must be one of BOOL, .*, not "constructor"/],
    [withInput({ shape: 1 }), /shape of input 'x' must be an array/],
    [withInput({ shape: [1, -1] }), /shape\[1\] of input 'x' .* not -1/],
    [withInput({ shape: [2 ** 40, 2 ** 40] }), /shape of input 'x' has too many elements/],
    [withInput({ shape: [2 ** 40] }), /data of input 'x' has 1 elements, but its shape \[1099511627776\]/],
    [withInput({ data: 1 }), /data of input 'x' must be an array/],
    [withInput({ data: undefined }), /input 'x' must have exactly one of data and/],
    [withInput({ parameters: { binary_data_size: 0 } }), /input 'x' must have exactly one of data and/],
    [withData('FP32', [2], '[1,null]'), /input 'x' is FP32, which cannot hold element 1 of its data: null/],
    [withData('FP32', [1], '[{"toString":1}]'), /element 0 of its data: an object/],
    [withData('FP32', [1], '["1"]'), /element 0 of its data: "1"/],
    [withData('UINT8', [2], '[255,256]'), /element 1 of its data: 256/],
    [withData('INT32', [1], '[1.5]'), /element 0 of its data: 1.5/],
    [withData('INT32', [1], '[NaN]'), /element 0 of its data: NaN/],
    [withData('INT64', [1], '[9223372036854775808]'), /element 0 of its data: 9223372036854775808/],
    [withData('INT64', [1], '[9007199254740993.0]'), /cannot hold element 0/],
    [withData('UINT64', [1], '[-1]'), /cannot hold element 0/],
    [withData('UINT64', [1], '[18446744073709551616]'), /cannot hold element 0/],
    [withData('BOOL', [1], '[1]'), /cannot hold element 0/],
    [withData('BYTES', [1], '[1]'), /cannot hold element 0/],
    [withData('BYTES', [1], '["\\ud800"]'), /cannot hold element 0/],
    [withData('FP16', [2], '[1,65520]'), /input 'x' is FP16, which cannot hold element 1/],
    [withData('BF16', [1], '["1"]'), /input 'x' is BF16, which cannot hold element 0/],
    [withSize(-4), /binary_data_size of input 'x' must be/],
    [withSize(4), /binary_data_size of 4, but only 3 bytes/, Buffer.alloc(3)],
    [withSize(4), /ends with 1 bytes that no binary_data_size accounts for/, Buffer.alloc(5)],
  ]
  for (const [json, message, tail] of cases)
    t.throws(() => decode(json, tail), { code: 'INVALID_ARG', message }, message.source)

  t.throws(
    () => decodeInferRequest({ chunks: [Buffer.from('{}')], jsonLength: 3 }, NO_MODEL),
    /is 3, but the body has only 2/,
  )
  for (const header of ['', '-1', '1e3', '0x10', '9'.repeat(20)])
    t.throws(() => parseJsonLength(header), /must be a number/)
})

t.test('only tensors decoded from JSON take new memory', async (t) => {
  const tail = Buffer.alloc(8)
  const inputs = [
    ...withSize(4).inputs,
    { name: 'wide', datatype: 'INT64', shape: [3], data: [0, 0, 0] },
    { name: 'text', datatype: 'BYTES', shape: [1], data: ['é'] },
    ...withSize(4).inputs,
  ]
  const reserved = []
  const request = decode({ inputs }, tail, (...asked) => reserved.push(...asked))
  t.strictSame(reserved, ["input 'wide'", 24, "input 'text'", 6])
  tail.set([1, 2, 3, 4, 5, 6, 7, 8])
  t.strictSame(request.inputs[0].parts, [Buffer.of(1, 2, 3, 4)])
  t.strictSame(request.inputs[3].parts, [Buffer.of(5, 6, 7, 8)])
})

t.test("a raw body takes its shape from the model's input", async (t) => {
  const raw = (datatype, dims, maxBatchSize, byteLength) =>
    decodeInferRequest(
      { chunks: [Buffer.alloc(byteLength, 'a')], jsonLength: 0 },
      { maxBatchSize, inputs: [{ name: 'x', datatype, dims }] },
    )
  t.match(raw('FP32', [2], 0, 8), { binaryOutputs: true })
  t.strictSame(raw('FP32', [2], 0, 8).inputs[0].shape, [2])
  t.strictSame(raw('INT16', [3, -1], 8, 24).inputs[0].shape, [1, 3, 4])
  t.strictSame(raw('INT16', [-1], 0, 0).inputs[0].shape, [0])
  t.strictSame(tensorOf(raw('BYTES', [1], 8, 2).inputs[0]), {
    datatype: 'BYTES',
    shape: [1, 1],
    data: [Buffer.from('aa')],
  })
  t.throws(() => raw('FP32', [2], 8, 16), /16 bytes, which do not fit input 'x', FP32 \[2\]/)
  t.throws(() => raw('FP32', [2, -1], 8, 12), /12 bytes, which do not fit/)
  t.throws(() => raw('FP32', [-1, -1], 8, 4), /one variable size, not the 2/)
  t.throws(() => raw('BYTES', [2], 8, 4), /is one string/)
  t.throws(() => decodeInferRequest({ chunks: [] }, NO_MODEL), /a raw request .* needs a model with 1 input/)
})

t.test('responses', async (t) => {
  const output = (name, datatype, data) => ({ name, ...encodeTensor(name, { datatype, shape: [data.length], data }) })
  const encode = (outputs, binary) => encodeInferResponse({ id: '', modelName: 'm', modelVersion: 2, outputs }, binary)
  const outputs = [output('f', 'FP32', [0.1, -0, NaN]), output('b', 'UINT8', [7]), output('e', 'INT8', [])]
  t.strictSame(encode(outputs, new Set(['b', 'e'])), {
    json:
      '{"model_name":"m","model_version":"2","outputs":[' +
      '{"name":"f","datatype":"FP32","shape":[3],"data":[0.10000000149011612,-0.0,NaN]},' +
      '{"name":"b","datatype":"UINT8","shape":[1],"parameters":{"binary_data_size":1}},' +
      '{"name":"e","datatype":"INT8","shape":[0],"parameters":{"binary_data_size":0}}]}',
    binary: [Uint8Array.of(7)],
  })
  const refused = [
    [output('y', 'BYTES', ['a', Uint8Array.of(255)]), /element 1 of output 'y' is not UTF-8.*use binary/],
    [output('y', 'UINT8', new Uint8Array(2 ** 24 + 1)), /too many for JSON/],
  ]
  for (const [tensor, message] of refused) t.throws(() => encode([tensor], false), { code: 'INVALID_ARG', message })

  const json =
    '{"model_name":"m","outputs":[{"name":"y","datatype":"FP32","shape":[1],"parameters":{"binary_data_size":3}}]}'
  t.throws(() => decodeInferResponse({ chunks: [Buffer.from(`${json}abc`)], jsonLength: json.length }), /has 3 bytes/)
})

t.test("a caller's mistakes are caught before anything is sent", async (t) => {
  const cases = [
    [{ id: 1 }, /id must be a string/],
    [{ priority: -1 }, /priority must be/],
    [{ timeoutUs: 0.5 }, /timeoutUs must be/],
    [{ outputs: 'y' }, /outputs must be an array of names/],
    [{ classification: { y: '3' } }, /classification of output 'y'/],
    [{ parameters: { priority: 1 } }, /reserved name/],
    [{ sequence: {} }, /sequence.id is missing/],
  ]
  for (const [options, message] of cases) t.throws(() => toInferRequest({}, options), { code: 'INVALID_ARG', message })
  t.strictSame(toInferRequest({}, { outputs: ['constructor', 'b'], classification: { c: 1, b: 2 } }).outputs, [
    { name: 'constructor', classification: 0 },
    { name: 'b', classification: 2 },
    { name: 'c', classification: 1 },
  ])
  t.equal(toInferRequest({ x: { shape: [1], data: [1] } }, {}, () => 'INT16').inputs[0].datatype, 'INT16')
})

const text = fc.string({ unit: 'binary', maxLength: 6 })
const name = fc.oneof(text, fc.constantFrom('__proto__', 'constructor', 'a"b'))
const recordOf = (value) => fc.array(fc.tuple(name, value), { maxLength: 3 }).map(Object.fromEntries)

function elementOf(datatype, binary) {
  const bits = ARRAY_TYPES[datatype]?.BYTES_PER_ELEMENT * 8
  if (datatype === 'BYTES') return (binary ? fc.uint8Array() : text).map((element) => Buffer.from(element))
  if (datatype === 'BOOL') return fc.nat(1)
  if (datatype === 'FP32' || datatype === 'FP64') return fc.oneof(fc.double(), fc.constantFrom(NaN, -0, Infinity, 1e19))
  // The typed array wraps these into its own range.
  return bits === 64 ? fc.bigInt(0n, 2n ** 64n - 1n) : fc.integer({ min: 0, max: 2 ** bits - 1 })
}

function tensorsOf(binary) {
  const datatypes = DATA_TYPES.filter((datatype) => binary || !['FP16', 'BF16'].includes(datatype))
  const tensor = fc
    .tuple(fc.constantFrom(...datatypes), fc.array(fc.nat(3), { maxLength: 3 }))
    .chain(([datatype, shape]) =>
      fc
        .array(elementOf(datatype, binary), { minLength: elementCount(shape), maxLength: elementCount(shape) })
        .map((data) => ({ datatype, shape, data: ARRAY_TYPES[datatype]?.from(data) ?? data })),
    )
  return recordOf(tensor)
}

/** Cuts a body anywhere, as a socket may. */
function deliver(body, cuts) {
  const jsonLength = Buffer.byteLength(body.json)
  const bytes = joinBody(body, jsonLength)
  const edges = [0, ...cuts.map((cut) => cut % bytes.length).sort((a, b) => a - b), bytes.length]
  const chunks = edges.slice(1).map((end, index) => bytes.subarray(edges[index], end))
  return { chunks, jsonLength: body.binary.length > 0 ? jsonLength : undefined }
}

for (const binary of [true, false]) {
  t.test(`any call survives the round trip as ${binary ? 'binary' : 'JSON'}`, async (t) => {
    const large = fc.bigInt(2n ** 53n, 2n ** 64n - 1n)
    const options = fc.record({
      id: text,
      parameters: recordOf(fc.oneof(text, fc.boolean(), fc.float({ min: -1e9, max: 1e9 }), large)),
      priority: fc.nat(),
      timeoutUs: fc.maxSafeNat(),
      classification: recordOf(fc.nat(5)),
      sequence: fc.option(fc.record({ id: fc.oneof(large, fc.constant('s')), end: fc.boolean() }), { nil: undefined }),
    })
    const roundTrip = fc.property(tensorsOf(binary), options, fc.array(fc.nat()), (tensors, options, cuts) => {
      const sent = toInferRequest(tensors, options)
      const { binaryOutputs, ...received } = decodeInferRequest(
        deliver(encodeInferRequest(sent, binary), cuts),
        NO_MODEL,
      )
      deepStrictEqual({ ...received, inputs: [] }, { ...sent, inputs: [] })
      deepStrictEqual(Boolean(binaryOutputs), binary)

      const outputs = received.inputs.map((input) => ({ ...input, bytes: Buffer.concat(input.parts) }))
      const head = { id: received.id, modelName: 'm"', modelVersion: 3, parameters: received.parameters }
      const response = decodeInferResponse(deliver(encodeInferResponse({ ...head, outputs }, binary), cuts))
      deepStrictEqual(toInferResult(response), { ...head, outputs: tensors })
    })
    t.doesNotThrow(() => fc.assert(roundTrip, { seed: 1, numRuns: 500 }))
  })
}

t.test('FP16 and BF16 travel as numbers', async (t) => {
  const read = (datatype, count, data) => [...tensorOf(decode(withData(datatype, [count], data)).inputs[0]).data]
  t.same(read('FP16', 6, '[1, 0.1, -65504, 2049, -Infinity, NaN]'), [0x3c00, 0x2e66, 0xfbff, 0x6800, 0xfc00, 0x7e00])
  t.same(read('BF16', 2, '[1, -2.5]'), [0x3f80, 0xc020])
  const textOf = (datatype, data) =>
    encodeInferRequest(toInferRequest({ x: { datatype, shape: [data.length], data } }, {}), false).json
  t.match(textOf('FP16', Uint16Array.of(0x3c00, 0x2e66, 0xfc00)), '"data":[1,0.0999755859375,-Infinity]')
  for (const [datatype, infinity] of Object.entries({ FP16: 0x7c00, BF16: 0x7f80 })) {
    const numbers = Uint16Array.from(new Array(2 ** 16).keys()).filter((bits) => (bits & 0x7fff) <= infinity)
    t.ok(Buffer.from(numbers.buffer).equals(decode(textOf(datatype, numbers)).inputs[0].parts[0]), `every ${datatype}`)
  }
})
