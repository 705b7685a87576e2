import { parseJson, stringifyJson } from '@consort/protocol'
import fc from 'fast-check'
import t from 'tap'
import { deepStrictEqual } from 'node:assert'

const parse = (text) => parseJson(Buffer.from(text))
/** NaN is something that only our own scanner reads. */
const scan = (text) => parse(`[NaN,${text}]`)[1]

t.test('numbers keep their exact value', async (t) => {
  const cases = [
    ['9007199254740991', 9007199254740991],
    ['9007199254740993', 9007199254740993n],
    ['-9223372036854775808', -(2n ** 63n)],
    ['18446744073709551615', 2n ** 64n - 1n],
    ['100000000000000000000', 1e20],
    ['1e18', 1e18],
    ['0.12345678901234568', 0.12345678901234568],
    ['-0', -0],
    ['NaN', NaN],
    ['Infinity', Infinity],
    ['-Infinity', -Infinity],
    ['"NaN 9007199254740993"', 'NaN 9007199254740993'],
  ]
  for (const [text, value] of cases) t.ok(Object.is(parse(`{"a":[${text}]}`).a[0], value), text)
  t.equal(
    stringifyJson({ a: [-0, NaN, -Infinity, 2n ** 63n], b: undefined }),
    '{"a":[-0.0,NaN,-Infinity,9223372036854775808]}',
  )
})

t.test('text is UTF-8, with or without a byte-order mark', async (t) => {
  t.strictSame(parse('\uFEFF\r\n\t["\uFFFD"] '), ['\uFFFD'])
  t.throws(() => parseJson(Buffer.from('["caf\xe9"]', 'latin1')), { code: 'INVALID_ARG', message: /not valid UTF-8/ })
})

t.test('__proto__ is an ordinary key', async (t) => {
  for (const read of [parse, scan]) {
    const value = read('{"__proto__":{"a":1}}')
    t.strictSame(Object.keys(value), ['__proto__'])
    t.equal(value.a, undefined)
  }
})

t.test('a syntax error says where it is', async (t) => {
  const cases = [
    ['', /line 1, column 1: expected a value, but found the end/],
    ['[1,]', /line 1, column 4: expected a value/],
    ['[1 2]', /line 1, column 4: expected ',' or ']'/],
    ['[01]', /line 1, column 3/],
    ['[nan]', /line 1, column 2: expected a value, but found "nan]"/],
    ["{'a':1}", /line 1, column 2: expected a key in double quotes/],
    ['{"a" 1}', /line 1, column 6: expected ':'/],
    ['["a', /line 1, column 2: expected a closed string/],
    ['["\\x"]', /valid escapes/],
    ['{} {}', /line 1, column 4: expected the end/],
    ['['.repeat(105) + ']'.repeat(105), /nested more than 104 deep/],
    ['['.repeat(5_000_000), /nested more than 104 deep/],
    [`[${'[],'.repeat(2 ** 22)}[]]`, /more than 4194304 arrays and objects/],
  ]
  for (const [text, message] of cases) t.throws(() => parse(text), { code: 'INVALID_ARG', message }, text.slice(0, 12))
})

t.test('the scanner reads and refuses what JSON.parse does', async (t) => {
  const outcome = (read, text) => {
    try {
      return JSON.stringify(read(text), (_, value) => (typeof value === 'bigint' ? Number(value) : value))
    } catch {
      return 'refused'
    }
  }
  const edit = fc.constantFrom('', ...'[]{}",:\\-+.0e \n')
  const agrees = fc.property(fc.json({ stringUnit: 'grapheme-ascii' }), fc.nat(), edit, (json, position, character) => {
    const at = position % json.length
    for (const text of [json, json.slice(0, at) + character + json.slice(at + 1)]) {
      deepStrictEqual(
        outcome(scan, text),
        outcome((text) => JSON.parse(`[0,${text}]`)[1], text),
      )
    }
  })
  t.doesNotThrow(() => fc.assert(agrees, { seed: 1, numRuns: 2000 }))
})
