// Calls a language model, and makes tiny ones whose answers are known.
import { writeFileSync } from 'node:fs'
import { toInferRequest, toInferResult } from '@consort/protocol'
import { ggufBytes } from '../../hub/src/gguf/file.ts'
import { until } from './support.ts'

export const user = (content) => [{ role: 'user', content }]

/**
 * Starts a request, whose options other than the inputs are its sampling parameters. It is greedy unless they differ.
 * `done` resolves to the request itself once it has ended, well or not. With `paused`, nothing is read until `resume`.
 */
export function generate(runtime, model, { text, messages, tools, stream, exclude, paused, parameters, ...sampling }) {
  const given = {
    text_input: text,
    messages: messages && JSON.stringify(messages),
    tools: tools && JSON.stringify(tools),
    sampling_parameters: parameters ? undefined : JSON.stringify({ temperature: 0, ...sampling }),
    stream,
    exclude_input_in_output: exclude,
  }
  const inputs = Object.entries(given)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => [
      name,
      { shape: [1], data: [value], datatype: typeof value === 'boolean' ? 'BOOL' : 'BYTES' },
    ])
  const held = []
  let end
  const request = {
    pieces: [],
    text: '',
    calls: [],
    outputTokens: 0,
    hasEnded: false,
    done: new Promise((resolve) => (end = () => resolve(Object.assign(request, { hasEnded: true })))),
    started: () => until(() => request.pieces.length > 0 || request.hasEnded, 'a first response'),
    cancel: () => (running.cancel(), request.done),
    resume() {
      paused = false
      for (const response of held.splice(0)) response.release()
    },
  }
  function read({ outputs }) {
    const value = (name) => outputs[name]?.data[0]
    const string = (name) => new TextDecoder('utf8', { fatal: true }).decode(value(name))
    request.pieces.push(string('text_output'))
    request.text += string('text_output')
    request.outputTokens += value('num_output_tokens')
    request.inputTokens = value('num_input_tokens')
    request.cachedTokens = value('num_cached_tokens')
    request.finish = string('finish_reason')
    for (const { index, id, function: part } of JSON.parse(string('tool_calls') || '[]')) {
      request.calls[index] ??= { id, name: part.name, arguments: '' }
      request.calls[index].arguments += part.arguments
    }
  }
  const running = runtime.model(model).infer(
    toInferRequest(Object.fromEntries(inputs), { parameters }, () => undefined),
    {
      onResponse(response, final) {
        if (response.error) request.failure = response.error
        else if (!response.flagsOnly) read(toInferResult(response))
        if (paused) held.push(response)
        else response.release()
        if (final) end()
      },
      onFailure: (failure) => ((request.failure = failure), end()),
    },
  )
  return request
}

/** What the tiny model answers to a prompt that ends with the key, token by token. A number is a byte. */
export const SCRIPTS = {
  '@words': [' One', ' two', ' thr', 'ee', ' ,', ' four'],
  '@emoji': ['Hi', 0xf0, 0x9f, 0x98, 0x80, 0xc3, 0xa9],
  '@call': ['Look', 'ing.\n', '<tool', '_call>\n{"'],
  '@almost': ['A', ' <too', 'th'],
  '@special': ['[CALLS]'],
}

/** A template that ends with the last message, so that a message can start a script. `calls` writes one's tool calls. */
export const template = (calls = '') =>
  '{{ bos_token }}{% if tools %}{{ tools | tojson }}{% endif %}{% for m in messages %}{{ m.role }}:{{ m.content }}' +
  `{% if m.tool_calls %}${calls}{% endif %}{% if not loop.last %}{{ eos_token }}{% endif %}{% endfor %}`

const NAMED = ['<unk>', '<s>', '</s>']
export const EOS = 2
export const byteToken = (character) => NAMED.length + character.charCodeAt(0)

/**
 * A Llama with one layer of zeros, so that the next token depends only on the last. It follows `SCRIPTS` and then ends.
 * After any other token all are equally likely. Its vocabulary is SentencePiece's kind, with a token for each byte.
 */
export function writeTinyModel(path, chatTemplate, moreMetadata = {}) {
  const spelling = (piece) =>
    typeof piece === 'number' ? `<0x${piece.toString(16).toUpperCase().padStart(2, '0')}>` : piece.replaceAll(' ', '▁')
  const chains = Object.entries(SCRIPTS).map(([key, pieces]) => [key, ...pieces.map(spelling), '</s>'])
  const tokens = [
    ...new Set([...NAMED, ...Array.from({ length: 256 }, (_, byte) => spelling(byte)), '▁', ...chains.flat()]),
  ]
  const typeOf = (token, id) =>
    id === 0 ? 2 : id < 3 || token === '[CALLS]' ? 3 : id < 259 ? 6 : token in SCRIPTS ? 4 : 1
  const [size, width] = [tokens.length, 288]

  const embeddings = new Float32Array(size * width)
  const output = new Float32Array(size * width)
  tokens.forEach((_, id) => (embeddings[id * width + id] = 1))
  for (const chain of chains) {
    chain.slice(1).forEach((next, at) => (output[tokens.indexOf(next) * width + tokens.indexOf(chain[at])] = 0.5))
  }
  const tensor = (name, shape, values = new Float32Array(shape[0] * (shape[1] ?? 1)).fill(shape[1] ? 0 : 1)) => ({
    name: `${name}.weight`,
    shape,
    type: 'F32',
    pieces: () => [values],
  })
  const tensors = [
    tensor('token_embd', [size, width], embeddings),
    tensor('output', [size, width], output),
    ...['output_norm', 'blk.0.attn_norm', 'blk.0.ffn_norm'].map((name) => tensor(name, [width])),
    ...['attn_q', 'attn_k', 'attn_v', 'ffn_gate', 'ffn_up'].map((name) => tensor(`blk.0.${name}`, [8, width])),
    ...['attn_output', 'ffn_down'].map((name) => tensor(`blk.0.${name}`, [width, 8])),
  ]
  const metadata = {
    'general.architecture': 'llama',
    'llama.context_length': 131_072,
    'llama.embedding_length': width,
    'llama.block_count': 1,
    'llama.feed_forward_length': 8,
    'llama.attention.head_count': 1,
    'llama.attention.key_length': 8,
    'llama.attention.value_length': 8,
    'llama.attention.layer_norm_rms_epsilon': { float: 1e-6 },
    'tokenizer.ggml.model': 'llama',
    'tokenizer.ggml.tokens': { strings: tokens },
    'tokenizer.ggml.token_type': { integers: tokens.map(typeOf) },
    'tokenizer.ggml.add_bos_token': true,
    'tokenizer.ggml.clean_spaces': true,
    'tokenizer.chat_template': chatTemplate,
    ...moreMetadata,
  }
  writeFileSync(path, Buffer.concat([...ggufBytes(metadata, tensors)]))
  return path
}
