// The manual's configs for rows, fan-out, conditions and one-shot tensors, loaded as they are printed.
import { readFileSync } from 'node:fs'
import { toInferRequest, toInferResult } from '@consort/protocol'
import t from 'tap'
import { javascript, serve, tensor } from './support.ts'

const configs = ['fan-out', 'streams'].flatMap((page) => {
  const blocks = readFileSync(`docs/${page}.md`, 'utf8').matchAll(/```protobuf\n(name: "(\w+)".*?)```/gs)
  return [...blocks].map(([, config, name]) => [name, { config }])
})

const text = (name, dims = [1]) => tensor(name, 'BYTES', dims)
const STRINGS = 'const strings = ({ data }) => data.map((bytes) => Buffer.from(bytes).toString())\n'
const model = (source, inputs, outputs, more) => javascript(STRINGS + source, { inputs, outputs, ...more })
const labeller = (name) =>
  model(
    `export const execute = ({ inputs: { text } }) => ({
      label: { shape: text.shape, data: strings(text).map((one) => '${name} ' + one) },
      unsure: { shape: text.shape, data: strings(text).map((one) => one.endsWith('?')) },
    })`,
    [text('text')],
    [text('label'), tensor('unsure', 'BOOL')],
  )

const { infer, runtime, statistics, log } = await serve(t, {
  ...Object.fromEntries(configs),
  small: labeller('small'),
  large: labeller('large'),
  /** A query is how many hits it has. */
  lookup: model(
    `export function execute({ inputs: { query } }) {
      const count = Number(strings(query)[0])
      return { hits: { shape: [1, count], data: Array.from({ length: count }, (_, at) => 'x'.repeat(at)) } }
    }`,
    [text('query')],
    [text('hits', [-1])],
  ),
  crawler: model(
    `export function* execute({ inputs: { query } }) {
      for (let at = 0; at < Number(strings(query)[0]); at++) yield { page: { shape: [1, 1], data: ['x'.repeat(at)] } }
    }`,
    [text('query')],
    [text('page')],
    { decoupled: true },
  ),
  ranker: model(
    `export const execute = ({ inputs: { query, passage } }) => ({
      score: { shape: query.shape, data: strings(query).map((one, at) => 1000 * one + passage.data[at].length) },
    })`,
    [text('query'), text('passage')],
    [tensor('score')],
  ),
})

const column = (data, datatype = 'BYTES') => ({ datatype, shape: [data.length, 1], data })
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at))
const plain = ({ shape, data }) => ({
  shape,
  data: Array.from(data, (one) => (one instanceof Uint8Array ? Buffer.from(one).toString() : one)),
})
const rowsRun = (name) => Number(statistics(name).inference_count)

t.test('each config has a case here, and loads with no warning', async (t) => {
  t.same(Object.keys(Object.fromEntries(configs)), ['label_all', 'rank_hits', 'cascade', 'route', 'rank_stream'])
  t.same(
    log.filter(({ level }) => level === 'warn' || level === 'error'),
    [],
  )
})

for (const count of [0, 1, 100]) {
  const texts = times(count, (at) => (at % 3 === 1 ? `${at}?` : `${at}`))
  const isHard = texts.map((one) => one.endsWith('?'))
  const routed = { shape: [count, 1], data: texts.map((one, at) => `${isHard[at] ? 'large' : 'small'} ${one}`) }
  const scores = times(count, (at) => 1000 * count + at)

  t.test(`${count} items`, async (t) => {
    const all = await infer('label_all', { text: column(texts) })
    t.same(plain(all.outputs.label), { shape: [count, 1], data: texts.map((one) => `small ${one}`) })

    const ranked = await infer('rank_hits', { query: column([`${count}`]) })
    t.same(plain(ranked.outputs.scores), { shape: [1, count, 1], data: scores })

    const before = rowsRun('large')
    t.same(plain((await infer('cascade', { text: column(texts) })).outputs.label), routed)
    t.same(plain((await infer('route', { text: column(texts), hard: column(isHard, 'BOOL') })).outputs.label), routed)
    t.equal(rowsRun('large') - before, 2 * isHard.filter(Boolean).length)

    const responses = await stream('rank_stream', { query: column([`${count}`]) })
    const [first, ...rest] = scores.map((score) => ({ score }))
    t.same(responses, [{ topic: `small ${count}`, ...first }, ...rest])
  })
}

/** The one element of each output of each response. */
function stream(name, inputs) {
  const responses = []
  return new Promise((resolve, onFailure) => {
    const onResponse = (response, final) => {
      const outputs = response.flagsOnly ? undefined : Object.entries(toInferResult(response).outputs)
      if (outputs) responses.push(Object.fromEntries(outputs.map(([name, output]) => [name, plain(output).data[0]])))
      response.release()
      if (final) resolve(responses)
    }
    runtime.model(name).infer(toInferRequest(inputs, {}), { onResponse, onFailure })
  })
}
