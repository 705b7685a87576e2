// The Python and JavaScript models of the manual, with stand-ins for the models that they call.
import { column, numbers, texts } from '../../../packages/runtime/test/built-in-support.ts'
import { javascript, python, row, tensor } from '../../../packages/runtime/test/support.ts'
import { takeFrom } from './blocks.ts'

const [py, js] = ['python', 'javascript'].map(takeFrom)
const stream = (input, output, datatype = 'BYTES') => ({
  maxBatchSize: 0,
  decoupled: true,
  inputs: [tensor(input, datatype)],
  outputs: [tensor(output, datatype)],
})

/** The routers of both pages call `careful`, and each reads another of these outputs. */
const JUDGE = { outputs: [tensor('scores'), tensor('confidence')] }
const ECHO = 'export const execute = ({ inputs: { X } }) => ({ scores: X, confidence: X })'
const SURE = 'const one = { shape: [1, 1], data: [1] }; export const execute = () => ({ scores: one, confidence: one })'
const SPLIT = `export function* execute({ inputs: { text } }) {
  for (const one of String(Buffer.from(text.data[0])).split('. ')) yield { text: { shape: [1], data: [one] } }
}`
const SHOUT = `export const execute = ({ inputs: { text } }) =>
  ({ text: { shape: [1], data: [String(Buffer.from(text.data[0])).toUpperCase()] } })`

export const ROUTER = py('python', 'def ask(')

export const SCRIPT_MODELS = {
  fast: javascript(ECHO, JUDGE),
  quick: javascript(ECHO, JUDGE),
  careful: javascript(SURE, JUDGE),
  sentences: javascript(SPLIT, stream('text', 'text')),
  translate: javascript(SHOUT, { ...stream('text', 'text'), decoupled: false }),

  double: { config: py('protobuf', 'name: "X"'), files: { '1/model.py': py('python', 'x * 2') } },
  words: { config: py('protobuf', 'name: "words"'), files: { '1/model.py': py('python', 'text.split()') } },
  router: python(ROUTER, { outputs: [tensor('scores')] }),
  overlapping: python(py('python', 'async_exec'), JUDGE),
  relay: python(py('python', 'decoupled=True'), stream('text', 'word')),

  length: { config: js('protobuf'), files: { '1/model.ts': js('ts', 'ModelOutputs') } },
  items: javascript(js('ts', 'ModelStream'), stream('count', 'item', 'INT32'), 'model.ts'),
  js_router: javascript(js('js', "'quick'"), JUDGE),
  translator: javascript(js('js', "'sentences'"), stream('text', 'text')),
}

export async function callScripts(t, consort) {
  const outputs = async (name, inputs) => (await consort.infer(name, inputs)).outputs
  const items = async (name, input, value, read) => {
    const all = []
    for await (const { outputs } of consort.stream(name, { [input]: { shape: [1], data: [value] } })) {
      all.push(...Object.values(outputs).flatMap(read))
    }
    return all
  }

  t.same(numbers((await outputs('double', { X: row(1, 2, 3, 4) })).Y), [2, 4, 6, 8])
  t.same(numbers((await outputs('overlapping', { X: row(0.5) })).scores), [0.5])
  t.same(numbers((await outputs('length', { text: column(['one', 'three', 'é']) })).length), [3, 5, 2])
  for (const name of ['router', 'js_router']) {
    t.same(numbers((await outputs(name, { X: row(0.875) })).scores), [0.875], `${name} keeps a sure answer`)
    t.same(numbers((await outputs(name, { X: row(0.5) })).scores), [1], `${name} asks again`)
  }
  for (const name of ['words', 'relay']) t.same(await items(name, 'text', 'a small cat', texts), ['a', 'small', 'cat'])
  t.same(await items('items', 'count', 3, numbers), [0, 1, 2])
  t.same(await items('translator', 'text', 'One. Two', texts), ['ONE', 'TWO'])
}
