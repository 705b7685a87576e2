import { configTextOf } from '@consort/config'
import t from 'tap'
import { compile, complete, expectDiagnostics, read, signature, step } from './helpers.ts'

const port = (side) => (name, type, dims, rest) =>
  `${side} { name: "${name}" data_type: TYPE_${type} dims: [${dims ?? 1}] ${rest ?? ''} }`
const [input, output] = [port('input'), port('output')]
const model = (openai, ...rest) => `backend: "javascript" max_batch_size: 4 openai { ${openai} } ${rest.join(' ')}`
const TEXT = input('text', 'STRING')
const VECTOR = output('embedding', 'FP32', 3)
const REPLY = output('text_output', 'STRING')

t.test("a route's tensors are found by name or through the maps, and the field survives JSON", async (t) => {
  const { config } = complete(
    model(
      'routes: "embeddings" aliases: "a/b" output_map { key: "pooled" value: "embedding" }',
      ...[TEXT, output('embedding', 'FP32', '-1, 3'), output('pooled', 'FP32', 3), output('num_input_tokens', 'INT64')],
    ),
  )
  t.strictSame(config.openai, {
    routes: ['embeddings'],
    aliases: ['a/b'],
    inputs: { text: 0 },
    outputs: { embedding: 1, num_input_tokens: 2 },
    probabilities: false,
  })
  t.strictSame(complete(configTextOf(JSON.stringify(config.json))).config.openai, config.openai)
  t.notOk('openai' in complete(`${TEXT} ${VECTOR}`).config.json, 'a config without it shows none')
})

t.test('a model that does not fit is told what to write', async (t) => {
  const embedder = (fields, ...tensors) => model(`routes: "embeddings" ${fields}`, ...tensors)
  const cases = [
    [model('', TEXT, VECTOR), `must list its 'routes'`],
    [model('routes: "embedding"', TEXT, VECTOR), `did you mean 'embeddings'?`],
    [embedder('aliases: ""', TEXT, VECTOR), 'an alias cannot be empty'],
    [embedder('probabilities: true', TEXT, VECTOR), `without the route 'rerank'`, 'warning'],
    [embedder('', TEXT, VECTOR, 'sequence_batching { }'), 'a stateful model'],
    [embedder('', input('T', 'STRING'), VECTOR), 'add input_map { key: "T" value: "text" }'],
    [embedder('', input('ids', 'INT64'), VECTOR), 'put it in an ensemble'],
    [embedder('input_map { key: "text" value: "T" }', input('T', 'STRING'), VECTOR), 'swap it with the value'],
    [embedder('input_map { key: "text" value: "query" }', TEXT, VECTOR), `the routes have no input 'query'`],
    [embedder('', TEXT, output('embedding', 'FP16', 3)), 'must have TYPE_FP32'],
    [embedder('', TEXT, output('embedding', 'FP32', '-1, 3')), `add a 'pool' step`],
    [embedder('', TEXT, VECTOR, output('num_input_tokens', 'FP32')), 'an integer type'],
    [embedder('', input('text', 'STRING', 2), VECTOR), 'one element in a row'],
    [embedder('', TEXT, input('prompt_name', 'STRING'), VECTOR), `'prompt_name'; give that input 'optional: true'`],
    [model('routes: "chat"', input('x', 'FP32'), REPLY), `'messages' or 'text_input'`],
    [model('routes: "completions"', input('messages', 'STRING'), REPLY), `needs the input 'text_input'`],
    [model('routes: "chat"', input('messages', 'STRING'), input('text_input', 'STRING'), REPLY), `'text_input'; give`],
    [
      model('routes: "chat"', input('messages', 'STRING'), input('sampling_parameters', 'STRING'), REPLY),
      `needs the output 'finish_reason'`,
    ],
  ]
  for (const [text, says, severity = 'error'] of cases) {
    expectDiagnostics(t, says, read(text).diagnostics, [{ says, severity }])
  }
})

t.test('tensors that are inferred or completed are checked', async (t) => {
  const models = { a: signature({ i: { datatype: 'BYTES', dims: [1] } }, { o: {} }) }
  const ensemble = (name) =>
    compile(`openai { routes: "embeddings" } ensemble { ${step('a', 'i=text', `o=${name}`)} }`, models)
  t.strictSame(ensemble('embedding').config.openai.outputs, { embedding: 0 })
  expectDiagnostics(t, 'inferred', ensemble('v').diagnostics, [{ says: 'output_map { key: "v" value: "embedding" }' }])

  const tensor = (name) => [{ name, data_type: 'TYPE_STRING', dims: [1] }]
  const amended = (name) =>
    complete('openai { routes: "chat" }', {
      backend: 'python',
      amended: { input: tensor(name), output: tensor('text_output') },
    })
  t.strictSame(amended('messages').config.openai.inputs, { messages: 0 })
  expectDiagnostics(t, 'completed', amended('q').diagnostics, [{ says: 'input_map { key: "q" value: "messages" }' }])
})

t.test("a pipeline must pass on its language model's finish_reason", async (t) => {
  const text = { datatype: 'BYTES', dims: [1] }
  const models = { llm: signature({ messages: text }, { text_output: text, finish_reason: text }) }
  const pipeline = (outputs) =>
    compile(`openai { routes: "chat" } ensemble { ${step('llm', 'messages=messages', outputs)} }`, models)
  expectDiagnostics(t, 'dropped', pipeline('text_output=text_output').diagnostics, [
    { says: `needs the output 'finish_reason'` },
  ])
  t.same(pipeline('text_output=text_output finish_reason=finish_reason').diagnostics, [])
})
