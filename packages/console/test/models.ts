// The repository that the console is tested on.
import { addGraph, ensemble, javascript, onnx, pipe, step, tensor } from '../../runtime/test/support.ts'

export const MARKUP = `<img src=x onerror="alert('é')"> $(id) #?%`
export const MARKUP_INPUT = `<b>it's "$HOME"`

const typed = (names, more) => Object.entries(names).map(([name, datatype]) => tensor(name, datatype, [-1], more))
const TYPES = { long: 'INT64', half: 'FP16', brain: 'BF16', float: 'FP32', flag: 'BOOL' }
const outputsFor = (inputs) => inputs.map(({ name, datatype, dims }) => tensor(`${name}_out`, datatype, dims))
const ECHO = `export const execute = ({ inputs }) =>
  Object.fromEntries(Object.entries(inputs).map(([name, tensor]) => [name + '_out', tensor]))`
const ECHOED = [
  tensor(MARKUP_INPUT, 'BYTES', [-1]),
  ...typed(TYPES, { optional: true }),
  tensor('file', 'BYTES', [1], { optional: true }),
  tensor('planes', 'FP32', [3, -1, -1], { optional: true }),
  tensor('rows', 'UINT8', [-1, -1, 3], { optional: true }),
]
const STREAMED = [tensor('word', 'BYTES'), tensor('long', 'INT64'), tensor('float', 'FP16')]
const range = (length) => Array.from({ length }, (_, at) => at)

export const MODELS = {
  [MARKUP]: javascript(ECHO, { maxBatchSize: 0, inputs: ECHOED, outputs: outputsFor(ECHOED) }),
  add: onnx(addGraph()),
  // It takes X milliseconds, and refuses a negative X.
  nap: javascript(`import { setTimeout } from 'node:timers/promises'
    export async function execute({ inputs: { X }, signal }) {
      if (X.data[0] < 0) throw new Error('<i>negative</i>')
      await setTimeout(X.data[0], undefined, { signal })
      return { Y: X }
    }`),
  // After X items it ends. A negative X gives that many, and then waits to be cancelled.
  words: javascript(
    `import { once } from 'node:events'
    export async function* execute({ inputs: { X }, signal }) {
      const one = (value) => ({ shape: [1], data: [value] })
      for (let at = 1; at <= Math.abs(X.data[0]); at++) {
        yield { word: one('<u>' + at + ' '), long: one(2n ** 53n + BigInt(at)), float: { shape: [1], data: Uint16Array.of(0x7e00) } }
      }
      if (X.data[0] < 0) await once(signal, 'abort')
    }`,
    { maxBatchSize: 0, decoupled: true, outputs: STREAMED },
  ),
  total: javascript(
    `let total
    export function execute({ inputs: { X }, sequence, parameters }) {
      total = (sequence.start ? 0 : total) + X.data[0] * parameters.times
      return { Y: { shape: X.shape, data: [total] } }
    }`,
    { extra: 'sequence_batching { max_sequence_idle_microseconds: 600000000 }' },
  ),
  broken: javascript(`throw new Error('<script>alert(1)</script>')`),
  inner: ensemble(pipe('add', 'add')),
  outer: ensemble(pipe('add', 'nap', 'inner', 'inner')),
  gated: ensemble(
    [
      step('add', 'X', 'Y', { when: 'go', otherwise: { Y: 'X' } }),
      step('inner', 'list', 'each', { forEach: ['list'] }),
    ],
    {
      inputs: [tensor('X'), tensor('go', 'BOOL'), tensor('list', 'FP32', [-1])],
      outputs: [tensor('Y'), tensor('each', 'FP32', [-1, 1])],
    },
  ),
  relay: ensemble([{ model: 'words', inputs: { X: 'X' }, outputs: { word: 'word' } }], {
    maxBatchSize: 0,
    outputs: [STREAMED[0]],
  }),
  deep: ensemble(pipe(...range(30).map((at) => (at === 20 ? 'nap' : 'add')))),
  wide: ensemble(
    [step('add', 'X', 'shared'), ...range(29).map((at) => step(at === 20 ? 'nap' : 'add', 'shared', `score_${at}`))],
    { outputs: range(29).map((at) => tensor(`score_${at}`)) },
  ),
}

const TEXT = (name, more) => tensor(name, 'BYTES', [1], more)
const CHAT = { maxBatchSize: 0, inputs: [TEXT('messages')], extra: 'openai { routes: ["chat"] }' }

export const CHAT_MODELS = {
  // It says the conversation back, a message at a time. The last message may tell it how to end.
  parrot: javascript(
    `import { once } from 'node:events'
    const one = (value) => ({ shape: [1], data: [value] })
    export async function* execute({ inputs, signal }) {
      const said = JSON.parse(Buffer.from(inputs.messages.data[0])).map(({ role, content }) => role[0] + '=' + content + ';')
      const item = (text, reason) =>
        ({ text_output: one(text), finish_reason: one(reason), num_input_tokens: one(7), num_output_tokens: one(text ? 1 : 0) })
      const last = said.at(-1).slice(2, -1)
      if (last === 'refuse') throw Object.assign(new Error('<i>refused</i>'), { code: 'INVALID_ARG' })
      for (const text of said) yield item(text, 'None')
      if (last === 'fail') throw new Error('it broke')
      if (last === 'wait') await once(signal, 'abort')
      yield item('', last === 'long' ? 'length' : 'stop')
    }`,
    {
      ...CHAT,
      decoupled: true,
      outputs: [
        TEXT('text_output'),
        TEXT('finish_reason'),
        tensor('num_input_tokens', 'UINT32'),
        tensor('num_output_tokens', 'UINT32'),
      ],
    },
  ),
  // The least that a chat model can be: it does not stream, and counts nothing.
  terse: javascript(`export const execute = () => ({ text_output: { shape: [1], data: ['Yes.'] } })`, {
    ...CHAT,
    outputs: [TEXT('text_output')],
  }),
}
