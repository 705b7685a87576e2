import t from 'tap'
import { firstDraft, toInput } from '../src/request/draft.ts'
import { imageAxes } from '../src/request/pixels.ts'
import { formatValue, parseValue, readStrings, readValues } from '../src/tensor/elements.ts'
import { fromHalf, toHalf } from '../src/tensor/half.ts'
import { parseJson } from '../src/tensor/json.ts'

t.test('every float of 16 bits is written as text that reads back as itself', async (t) => {
  for (const [datatype, fractionBits] of [
    ['FP16', 10],
    ['BF16', 7],
  ]) {
    const wrong = []
    for (let bits = 0; bits < 2 ** 16; bits++) {
      const value = fromHalf(bits, fractionBits)
      const back = toHalf(parseValue(datatype, formatValue(datatype, value)), fractionBits)
      if (Number.isNaN(value) ? !Number.isNaN(fromHalf(back, fractionBits)) : back !== bits) wrong.push(bits)
    }
    t.same(wrong, [], datatype)
  }
  t.same(
    [0x3c00, 0xc000, 0x7bff, 1, 0x7c00].map((bits) => fromHalf(bits, 10)),
    [1, -2, 65504, 2 ** -24, Infinity],
  )
  t.same(
    [0x3f80, 0x4049].map((bits) => fromHalf(bits, 7)),
    [1, 3.140625],
  )
  t.same(
    [2049, 2051, 65519, 65520, 2 ** -25].map((value) => fromHalf(toHalf(value, 10), 10)),
    [2048, 2052, 65504, Infinity, 0],
  )
})

t.test("the server's JSON loses nothing", async (t) => {
  const text = String.raw`[NaN,-Infinity,9007199254740993,-9223372036854775808,0.30000000000000004,1e+300,"NaN \" 12345678901234567"]`
  t.strictSame(parseJson(text), [
    'NaN',
    '-Infinity',
    '9007199254740993',
    '-9223372036854775808',
    0.30000000000000004,
    1e300,
    'NaN " 12345678901234567',
  ])
})

function typed(datatype, declared, text, shape = '', more = {}) {
  const spec = { name: 'x', datatype, shape: declared, optional: false }
  try {
    const input = toInput(spec, { ...firstDraft(spec), source: 'text', text, shape, ...more })
    return [input.shape, datatype === 'BYTES' ? readStrings(input.bytes) : readValues(datatype, input.bytes)]
  } catch (error) {
    return error.message
  }
}

t.test('what is typed becomes a tensor', async (t) => {
  t.same(typed('FP32', [-1, 2], '[[0.1, 2], [nan -inf]]'), [
    [2, 2],
    ['0.1', '2', 'NaN', '-Infinity'],
  ])
  t.same(typed('INT8', [-1, -1], '-128 127'), [
    [1, 2],
    ['-128', '127'],
  ])
  t.same(typed('UINT64', [-1], '18446744073709551615', '2'), [[2], Array(2).fill('18446744073709551615')])
  t.same(typed('BOOL', [], 'True'), [[], ['true']])
  t.same(typed('FP32', [-1, 4], ''), [[0, 4], []])
  t.same(typed('BYTES', [-1, 1], 'a\nb'), [[1, 1], ['a\nb']])
  t.same(typed('BYTES', [-1, 1], 'a\n\né\n', '3x1'), [
    [3, 1],
    ['a', '', 'é'],
  ])
  t.same(typed('INT16', [-1], '', '', { source: 'file', file: { name: 'f', bytes: Uint8Array.of(1, 1, 255, 255) } }), [
    [2],
    ['257', '-1'],
  ])
})

t.test('a mistake is named', async (t) => {
  t.equal(typed('UINT8', [1], '256'), "'256' is not in the range of UINT8")
  t.equal(typed('INT64', [1], '9223372036854775808'), "'9223372036854775808' is not in the range of INT64")
  t.equal(typed('FP16', [1], '70000'), "'70000' is not in the range of FP16")
  t.equal(typed('INT32', [1], '1.5'), "'1.5' is not a whole number")
  t.equal(typed('FP32', [1], 'one'), "'one' is not a number")
  t.equal(typed('FP32', [-1, 2], '1 2 3'), '[2, 2] needs 4 values, not 3')
  t.equal(typed('FP32', [-1, 2], '1', '1, 3'), 'the shape [1, 3] does not fit [-1, 2]')
  t.equal(typed('FP32', [-1], '1', '-1'), 'a shape is whole numbers, such as 1, 16')
  t.equal(typed('FP32', [-1], '1', '99999999999'), 'the console sends at most 16,777,216 elements')
  t.equal(typed('BYTES', [2], 'a'), '[2] needs 2 lines, not 1')
})

t.test("an image's axes are found from its channels", async (t) => {
  const shapes = [
    [-1, 3, 224, 224],
    [-1, -1, 3],
    [1, 1, 28, 28],
    [1, 28, 28, 3],
    [-1, 384],
    [-1, -1, 384],
  ]
  t.strictSame(
    shapes.map((shape) => imageAxes(shape)?.channel),
    [1, 2, 1, 3, undefined, undefined],
  )
})
