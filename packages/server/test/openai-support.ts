// Small JavaScript models that serve the OpenAI routes.
import { javascript, tensor } from '../../runtime/test/support.ts'

const text = (name, more = {}) => tensor(name, 'BYTES', [1], more)
const optional = (name, datatype = 'BYTES') => tensor(name, datatype, [1], { optional: true })
const READ = `const read = (input) => input?.data.map((bytes) => Buffer.from(bytes).toString())`

/** What `embedder` gives for a text, before it is normalised. */
export const rawVector = (text) => [text.length, text.charCodeAt(0), 1, 2]

/** Its vectors have length 1, but for a text that starts with `raw`. A prompt's name goes before the text. */
export function embedder(maxBatchSize, { openai = '', extra = '', before = '', width = 4, ...spec } = {}) {
  return javascript(
    `${READ}
    ${before}
    export async function${spec.decoupled ? '*' : ''} execute({ inputs }) {
      const names = read(inputs.prompt_name)
      const texts = read(inputs.text).map((text, row) => (names?.[row] ?? '') + text)
      await globalThis.onTexts?.(texts)
      if (texts.includes('fail')) throw new Error('told to fail')
      const data = texts.flatMap((text) => {
        const vector = text === 'nan' ? [NaN, 0, 0, 0] : [text.length, text.charCodeAt(0), 1, 2]
        return vector.map((value) => (text.startsWith('raw') ? value : value / Math.hypot(...vector)))
      })
      const rows = inputs.text.shape.slice(0, -1)
      ${spec.decoupled ? 'yield' : 'return'} {
        embedding: { shape: [...rows, 4], data },
        num_input_tokens: { shape: [...rows, 1], data: texts.map((text) => text.length) },
      }
    }`,
    {
      maxBatchSize,
      inputs: [text('text'), optional('prompt_name')],
      outputs: [tensor('embedding', 'FP32', [width]), tensor('num_input_tokens', 'INT64')],
      extra: `openai { routes: "embeddings" ${openai} } ${extra}`,
      ...spec,
    },
  )
}

/** A document's score is the number that it starts with, times the length of the query. It counts no tokens. */
export function reranker(openai = '') {
  return javascript(
    `${READ}
    export function execute({ inputs }) {
      const queries = read(inputs.Q)
      return { logit: { shape: inputs.Q.shape, data: read(inputs.document).map((text, row) => parseFloat(text) * queries[row].length) } }
    }`,
    {
      maxBatchSize: 2,
      inputs: [text('Q'), text('document')],
      outputs: [tensor('logit')],
      extra: `openai { routes: "rerank" input_map { key: "Q" value: "query" } output_map { key: "logit" value: "score" } ${openai} }`,
    },
  )
}

const FLAGS = [
  'stream',
  'exclude_input_in_output',
  'return_finish_reason',
  'return_num_input_tokens',
  'return_num_output_tokens',
]

/**
 * Says its prompt's words back, one for each token, and as in vLLM gives the other outputs only if it is asked to.
 * Some prompts tell it to do something else.
 */
export const generator = javascript(
  `${READ}
  const one = (value) => ({ shape: [1], data: [value] })
  export async function* execute({ inputs, parameters }) {
    const given = Object.fromEntries(Object.entries(inputs).map(([name, input]) =>
      [name, input.datatype === 'BOOL' ? input.data[0] === 1 : name === 'text_input' ? read(input)[0] : JSON.parse(read(input)[0])]))
    const { messages, tools, sampling_parameters: sampling } = given
    const prompt = given.text_input ?? messages.at(-1).content
    const reply = (text, count, reason = 'None', more) => ({
      text_output: one(text),
      ...(given.return_finish_reason && { finish_reason: one(reason) }),
      ...(given.return_num_input_tokens && { num_input_tokens: one(prompt.length) }),
      ...(given.return_num_output_tokens && { num_output_tokens: one(count) }),
      ...more,
    })
    const calls = (...deltas) => ({ tool_calls: one(JSON.stringify(deltas)) })

    if (prompt === 'refuse') throw Object.assign(new Error("'top_p' and 'top_k' are refused"), { code: 'INVALID_ARG' })
    if (prompt === 'show') return reply(JSON.stringify({ ...given, parameters }), 1, 'stop')
    if (prompt === 'bad calls') return reply('', 1, 'stop', calls({ index: 0 }))
    if (prompt === 'endless') for (;;) yield reply('word '.repeat(10_000), 1)
    if (prompt === 'euro') {
      for (const byte of Buffer.from('€')) yield reply(Uint8Array.of(byte), 1)
      return
    }
    if (tools && messages.at(-1).role === 'user') {
      yield reply('', 1, 'None', calls({ index: 0, id: 'call_1', type: 'function', function: { name: tools[0].function.name, arguments: '{"city":' } }))
      return reply('', 1, 'tool_calls', calls({ index: 0, function: { arguments: JSON.stringify(prompt) + '}' } }))
    }
    const all = sampling.structured_outputs ? [JSON.stringify({ city: prompt })] : prompt.split(/(?= )/)
    const words = all.slice(0, sampling.max_tokens)
    const reason = words.length < all.length ? 'length' : 'stop'
    if (!given.stream) return reply((given.exclude_input_in_output ? '' : prompt) + words.join(''), words.length, reason)
    for (const word of words) {
      if (word === ' fail') throw new Error('told to fail')
      yield reply(word, 1)
    }
    yield reply('', 0, reason)
  }`,
  {
    maxBatchSize: 0,
    decoupled: true,
    inputs: [
      ...['text_input', 'messages', 'tools', 'sampling_parameters'].map((name) => optional(name)),
      ...FLAGS.map((name) => optional(name, 'BOOL')),
    ],
    outputs: [
      ...['text_output', 'finish_reason'].map((name) => tensor(name, 'BYTES', [-1])),
      tensor('num_input_tokens', 'UINT32'),
      tensor('num_output_tokens', 'UINT32', [-1]),
      text('tool_calls'),
    ],
    extra: 'openai { routes: ["chat", "completions"] aliases: "org/generator" }',
  },
)

/** The least that generates: it batches, is not decoupled, and has one input and one output. */
export const shouter = javascript(
  `${READ}
  export const execute = ({ inputs }) => ({ text_output: { shape: [1, 1], data: [read(inputs.text_input)[0].toUpperCase()] } })`,
  { inputs: [text('text_input')], outputs: [text('text_output')], extra: 'openai { routes: ["chat", "completions"] }' },
)

export const user = (content) => [{ role: 'user', content }]
