// Large tensors take their own way through a body. It must end where the plain way does.
import { decodeInferRequest, encodeInferResponse, memoize, parseJson } from '@consort/protocol'
import t from 'tap'
import { seeded } from '../../../scripts/chance.ts'
import { parseBodyJson } from '../dist/http/large-json.js'
import { readData } from '../dist/http/read-data.js'

const FILLER = Array(3000).fill('1.5')
const tensor = (data, count, more = '') => `{"name":"X","datatype":"FP32","shape":[${count}],"data":${data}${more}}`
const body = (...tensors) => Buffer.from(`{"inputs":[${tensors.join(',')}]}`)
const flat = (numbers) => tensor(`[${numbers.join(',')}]`, numbers.length)
const decode = (bytes, reserve?) => decodeInferRequest({ chunks: [bytes], jsonLength: undefined }, undefined, reserve)
const bitsOf = (values) => Buffer.from(Float32Array.from(values, Number).buffer)

t.test('every number is rounded as it is by way of a double', async (t) => {
  const below = seeded(1)
  const next = () => below(2 ** 32)
  const floatOf = (bits) => new Float32Array(Uint32Array.of(bits).buffer)[0]
  const numbers = [
    '-0',
    '0e999',
    '-0.0',
    '1e39',
    '1E+38',
    '1e-46',
    '7e-46',
    '1e400',
    '16777217',
    `1${'0'.repeat(400)}e-400`,
  ]
  for (let round = 0; round < 20_000; round++) {
    const bits = next()
    const [value, neighbour] = [floatOf(bits), floatOf(bits + 1)]
    if (!Number.isFinite(value + neighbour)) continue
    const halfway = (value + neighbour) / 2
    numbers.push(String(value), String(halfway), halfway.toPrecision(1 + ((next() >>> 8) % 40)))
  }
  const { data } = parseBodyJson(body(flat(numbers))).inputs[0]
  t.ok(data.equals(bitsOf(numbers)))
})

t.test('nested and spaced arrays are read too, beside small tensors, and are reserved', async (t) => {
  const nested = tensor(` [ [${FILLER.join(' ,\r\n\t')} ] , [[2]] ] `, 3001, ',"parameters":{}')
  const bytes = body(flat([1, 2]), nested, flat(FILLER))
  t.same(
    parseBodyJson(bytes).inputs.map(({ data }) => data.constructor),
    [Array, Buffer, Buffer],
  )
  const reserved = []
  const { inputs } = decode(bytes, (_, byteLength) => reserved.push(byteLength))
  t.ok(inputs[1].parts[0].equals(bitsOf([...FILLER, 2])))
  t.same(reserved, [12_004, 12_000, 8], 'the large ones first, before they are allocated')
})

t.test('every data type is read from the bytes', async (t) => {
  const extremes = { BOOL: 'true', UINT8: '255', INT16: '-32768', UINT64: '18446744073709551615', FP64: '0.1' }
  for (const [datatype, element] of Object.entries(extremes)) {
    const bytes = body(flat(Array(3000).fill(element)).replace('FP32', datatype))
    const expected = readData('X', datatype, [3000], parseJson(bytes).inputs[0].data)
    t.ok(parseBodyJson(bytes).inputs[0].data.equals(expected), datatype)
  }
})

t.test('all else is read, or refused, as the parser would', async (t) => {
  const array = `[${FILLER}]`
  const elements = [
    'NaN',
    '-Infinity',
    'true',
    'null',
    '"1"',
    '{}',
    '01',
    '1.',
    '.5',
    '+1',
    '-',
    '1e',
    '1e+',
    '',
    '1 2',
    '[]',
    '[1',
    '1]',
    '1],[2',
    '-0',
    '2.0',
    '2e1',
    '256',
    '9007199254740993',
    '-9223372036854775809',
  ]
  const bodies = [
    ...elements.flatMap((element) => [body(flat([...FILLER, element])), body(flat([element, ...FILLER]))]),
    ...['UINT8', 'INT64', 'FP64', 'FP16', 'BYTES'].flatMap((datatype) =>
      elements.map((element) => body(flat([...Array(3000).fill('1'), element]).replace('FP32', datatype))),
    ),
    ...[2999, 3001, 1e12, 0, -1, '"x"'].map((count) => body(tensor(array, count))),
    body(tensor(`${'['.repeat(102)}${FILLER}${']'.repeat(102)}`, 3000)),
    body(flat(FILLER), flat(FILLER).replace('FP32', 'FP64')),
    body(tensor(array, 3000, ',"data":[1]')),
    body(tensor('[1]', 1, `,"parameters":{"data":${array}}`)),
    body(tensor('[1]', 1, `,"x\\"data":${array}`)),
    body(flat(FILLER)).subarray(0, -1),
    Buffer.from(body(flat(FILLER)).toString(), 'utf16le'),
  ]
  const outcome = (parse, bytes) => {
    try {
      const read = ({ datatype, shape, data, ...rest }) => [rest, readData('X', datatype, shape, data).toString('hex')]
      return JSON.stringify(parse(bytes).inputs.map(read))
    } catch (error) {
      return error.message
    }
  }
  t.same(
    bodies
      .filter((bytes) => outcome(parseBodyJson, bytes) !== outcome(parseJson, bytes))
      .map((bytes) => String(bytes.subarray(-60))),
    [],
  )
})

t.test('a response does not repeat the last one of its name', async (t) => {
  for (const [datatype, shape] of [
    ['INT8', [2]],
    ['INT8', [1, 2]],
    ['UINT8', [1, 2]],
    ['UINT8', [2, 1]],
  ]) {
    const outputs = [{ name: 'Y', datatype, shape, bytes: Buffer.alloc(2) }]
    const { json } = encodeInferResponse({ id: '', modelName: 'm', modelVersion: 1, outputs }, true)
    t.has(JSON.parse(json).outputs[0], { datatype, shape })
  }
})

t.test('a memo keeps only so many keys, and no long one', async (t) => {
  const boxOf = memoize((key) => ({ key }))
  const first = boxOf('a')
  t.equal(boxOf('a'), first)
  t.not(boxOf('a'.repeat(300)), boxOf('a'.repeat(300)))
  for (let index = 0; index < 1024; index++) boxOf(String(index))
  t.not(boxOf('a'), first)
})
