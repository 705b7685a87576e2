// Schemas and tool calls. The tiny model picks at random among all that a grammar allows, and Ajv judges the result.
import { join } from 'node:path'
import Ajv from 'ajv/dist/2020.js'
import addFormats from 'ajv-formats'
import t from 'tap'
import { NEEDS_LLAMA, writeLanguageModel } from '../../../scripts/llama.ts'
import { byteToken, generate, template, user, writeTinyModel } from './llama-support.ts'
import { repository, serve } from './support.ts'

const ajv = addFormats(new Ajv({ strict: false }))
const [STRING, INTEGER, NULL] = ['string', 'integer', 'null'].map((type) => ({ type }))
const object = (properties, required = [], more = {}) => ({ type: 'object', properties, required, ...more })
const pet = (kind, more) => object({ kind: { const: kind, default: kind, ...STRING }, ...more })
const bias = (characters, amount) => Object.fromEntries([...characters].map((one) => [byteToken(one), amount]))
/** Without these, strings and lists would seldom end. */
const RANDOM = {
  temperature: 1,
  max_tokens: 900,
  logit_bias: { ...bias('"', 4), ...bias(']}', 1.5), ...bias('\n\t', -3), ...bias('\\{', 2), ...bias('_(nz', 4) },
}

/** Each with patterns that some answer must match, to show that the grammar is not too narrow. */
const SCHEMAS = {
  pydantic: [
    {
      $defs: {
        Colour: { enum: ['red', 'grün', 'a"b'], title: 'Colour', ...STRING },
        Tag: object({ id: INTEGER }, ['id']),
      },
      title: 'Item',
      description: 'An item.',
      ...object(
        {
          note: { anyOf: [STRING, NULL], default: null, title: 'Note' },
          colour: { $ref: '#/$defs/Colour', description: 'Its colour.' },
          old: { allOf: [{ $ref: '#/$defs/Colour' }] },
          tags: { type: 'array', items: { $ref: '#/$defs/Tag' } },
        },
        ['colour', 'tags'],
      ),
    },
    /^\{\s*"colour"/,
    /"note": ?null/,
    /grün/,
    /"id"/,
  ],
  zod: [
    {
      $schema: 'https://json-schema.org/draft/2020-12/schema',
      ...object(
        {
          count: { ...INTEGER, minimum: -Number.MAX_SAFE_INTEGER, maximum: Number.MAX_SAFE_INTEGER },
          flags: { type: 'object', propertyNames: STRING, additionalProperties: { type: 'boolean' } },
          maybe: { anyOf: [{ not: {} }, { type: ['number', 'null'] }] },
        },
        ['count', 'flags', 'maybe'],
        { additionalProperties: false },
      ),
    },
    /true/,
  ],
  optional: [object({ a: NULL, b: NULL, never: false }), /^\{\s*\}$/, /^\{\s*"b"/, /"a".*"b"/s],
  unlisted: [{ required: ['a'], additionalProperties: INTEGER }],
  recursive: [object({ next: { anyOf: [{ $ref: '#' }, NULL] } }, ['next']), /next.*next/s],
  union: [
    { oneOf: [pet('cat', { lives: INTEGER }), pet('dog'), NULL], discriminator: { propertyName: 'kind' } },
    /cat/,
    /dog/,
  ],
  merged: [
    { allOf: [object({ a: { minimum: 3, ...INTEGER } }, ['a']), object({ a: { maximum: 4 }, b: NULL }, ['b'])] },
  ],
  tuple: [{ type: 'array', prefixItems: [NULL, { const: [1, { a: 2 }] }], items: INTEGER, minItems: 3, maxItems: 4 }],
  lengths: [{ ...STRING, minLength: 2, maxLength: 3 }, /^"[^\\]{2}"$/u, /\\/],
  long: [{ ...STRING, maxLength: 2 ** 31 }],
  integers: [{ ...INTEGER, exclusiveMinimum: -13, maximum: 1204 }, /-/, /^\d{3}$/],
  fraction: [{ type: 'number', exclusiveMinimum: 0, exclusiveMaximum: 1 }, /^0\.\d/],
  narrow: [{ type: 'number', minimum: -2.07, maximum: -1.995 }, /^-1\.99/, /^-2/],
  typed: [{ ...INTEGER, enum: [1, 1.5, 'a', 2] }],
  pattern: [{ ...STRING, pattern: '^(ab|[^\\w]){2}\\d+["\\\\]\\.$|^z', minLength: 1 }, /^"z/, /\."$/],
  ...Object.fromEntries(
    ['date-time', 'uuid', 'email', 'ipv4', 'uri'].map((format) => [format, [{ ...STRING, format }]]),
  ),
  anything: [{}],
}

const REFUSED = [
  [object({ a: object({ b: { type: 'array', uniqueItems: true } }) }), /at a\.b: .*'uniqueItems'/],
  [{ ...INTEGER, multipleOf: 2 }, /'multipleOf'/],
  [{ not: STRING }, /'not'/],
  [{ oneOf: [INTEGER, { type: 'number' }] }, /two branches of 'oneOf'/],
  [{ oneOf: [object({ a: NULL }), object({ b: NULL })] }, /two branches of 'oneOf'/],
  [{ allOf: [object({ a: NULL }, [], { additionalProperties: false }), object({ b: NULL })] }, /cannot be merged/],
  [{ ...STRING, pattern: '^(?!a)' }, /\(\?!a\)/],
  [{ ...STRING, pattern: '^a+$', maxLength: 3 }, /'maxLength'/],
  [{ ...STRING, pattern: '^(a?){0,900}$' }, /may be empty/],
  [{ ...STRING, pattern: '(' }, /cannot be read/],
  [{ ...STRING, format: 'duration' }, /not 'duration'/],
  [{ enum: ['a', 'bb'], minLength: 2 }, /'enum' and 'const'/],
  [{ ...INTEGER, minimum: 0.2, maximum: 0.8 }, /no number/],
  [{ ...STRING, minLength: 3, maxLength: 2 }, /above its maximum/],
  [{ type: 'text' }, /'type' has a value of the wrong kind/],
  [{ $ref: 'other.json' }, /names no part/],
  [{ $ref: '#' }, /leads back to itself/],
  [{ anyOf: [{ $ref: '#' }, NULL] }, /refers to itself/],
  [Array.from({ length: 200 }).reduce((items) => ({ type: 'array', items }), NULL), /too deeply/],
]

const PARAMETERS = {
  weather: object({ city: { ...STRING, maxLength: 6 }, where: object({ '}': NULL }) }, ['city']),
  weather_now: object({}, [], { additionalProperties: false }),
}
const tools = Object.entries(PARAMETERS).map(([name, parameters]) => ({
  type: 'function',
  function: { name, parameters },
}))
const OWN_CALLS =
  '[CALLS]{% for c in m.tool_calls %}{{ c.function.name }}({{ c.function.arguments | tojson }}){% endfor %};'

t.test('grammars', NEEDS_LLAMA, async (t) => {
  const [files, folder] = [repository(t), repository(t)]
  writeLanguageModel(folder, 'plain', writeTinyModel(join(files, 'plain'), template()), { context_size: 2048 })
  writeLanguageModel(folder, 'own', writeTinyModel(join(files, 'own'), template(OWN_CALLS)), { context_size: 2048 })
  const { runtime } = await serve(t, folder)
  const ask = (options, model = 'plain') => generate(runtime, model, { stream: true, ...options }).done
  const many = (count, options, model?) =>
    Promise.all(Array.from({ length: count }, (_, seed) => ask({ ...RANDOM, seed, ...options }, model)))

  await t.test('every answer satisfies its schema', async (t) => {
    for (const [name, [json, ...wanted]] of Object.entries(SCHEMAS)) {
      const answers = await many(32, { text: 'x', structured_outputs: { json } })
      const wrong = answers.filter(({ text, finish }) => finish !== 'stop' || !ajv.validate(json, JSON.parse(text)))
      t.same(
        wrong.map(({ text, failure }) => failure ?? text),
        [],
        name,
      )
      t.same(
        wanted.filter((pattern) => !answers.some(({ text }) => pattern.test(text))),
        [],
        `${name}: is not too narrow`,
      )
    }
    for (const { text } of await many(8, { text: 'x', structured_outputs: { json_object: true } })) {
      t.equal(JSON.parse(text).constructor, Object)
    }
  })

  await t.test('a count beyond what llama.cpp repeats is exact', async (t) => {
    const lengthWith = async (quote) => {
      const structured_outputs = { json: { ...STRING, minLength: 1003, maxLength: 2010 } }
      const logit_bias = { ...bias('x', 50), ...bias('"', quote) }
      return JSON.parse((await ask({ text: 'x', max_tokens: 2040, logit_bias, structured_outputs })).text).length
    }
    t.same(await Promise.all([lengthWith(60), lengthWith(0)]), [1003, 2010])
  })

  await t.test('what a grammar cannot enforce is refused', async (t) => {
    for (const [json, message] of REFUSED) {
      t.match((await ask({ text: 'x', structured_outputs: { json } })).failure, { code: 'INVALID_ARG', message })
    }
    const bad = [{ type: 'function', function: { name: 'f', parameters: object({ n: { multipleOf: 2 } }) } }]
    t.match((await ask({ messages: user('x'), tools: bad })).failure, { message: /'tools', the schema of 'f' .* at n/ })
  })

  for (const [model, key, words] of [
    ['plain', '@call', 'Looking.'],
    ['own', '@special', ''],
  ]) {
    await t.test(`tool calls in the ${model} syntax`, async (t) => {
      const call = async (options) => {
        const answers = await many(16, { messages: user('x'), tools, ...options }, model)
        const isValid = ({ id, name, arguments: json }) => id && ajv.validate(PARAMETERS[name], JSON.parse(json))
        const wrong = answers.filter(({ calls, finish }) => finish !== 'tool_calls' || !calls.every(isValid))
        t.same(wrong, [], JSON.stringify(options))
        return {
          texts: [...new Set(answers.map(({ text }) => text))],
          names: [...new Set(answers.flatMap(({ calls }) => calls.map(({ name }) => name)))].sort(),
          hasSeveral: answers.some(({ calls }) => calls.length > 1),
        }
      }
      const both = { texts: [''], names: ['weather', 'weather_now'] }
      t.same(await call({ tool_choice: 'required' }), { ...both, hasSeveral: model === 'own' })
      t.same(await call({ tool_choice: 'required', parallel_tool_calls: false, stream: false }), {
        ...both,
        hasSeveral: false,
      })
      const tool_choice = { type: 'function', function: { name: 'weather' } }
      t.same(await call({ tool_choice }), { texts: [''], names: ['weather'], hasSeveral: false })
      // At this temperature it follows its script until the grammar starts.
      t.has(await call({ messages: user(key), temperature: 0.25, stop: ['city'] }), { ...both, texts: [words] })

      const say = (content, options = {}) => ask({ messages: user(content), tools, max_tokens: 9, ...options }, model)
      const almost = await say('@almost')
      t.same([almost.text, almost.calls, almost.finish], ['A <tooth', [], 'stop'])
      const none = await say(key, { tool_choice: 'none' })
      t.same(none.calls, [])
      t.ok(none.inputTokens > JSON.stringify(tools).length, 'the tools are in the prompt')

      const json = object({ answer: NULL }, ['answer'])
      const either = await many(16, { messages: user('x'), tools, structured_outputs: { json } }, model)
      t.same([...new Set(either.map(({ finish }) => finish))].sort(), ['stop', 'tool_calls'])
      t.ok(either.every(({ text, calls }) => (calls.length > 0 ? text === '' : ajv.validate(json, JSON.parse(text)))))
    })
  }

  await t.test('a model may make several calls in the plain syntax when asked to', async (t) => {
    const answers = await many(8, {
      messages: user('x'),
      tools,
      tool_choice: 'required',
      parallel_tool_calls: true,
      logit_bias: bias('"', 4),
    })
    t.ok(answers.some(({ calls }) => new Set(calls.map(({ id }) => id)).size > 1))
  })
})
