import { graphOf } from '@consort/config'
import t from 'tap'
import { compile, signature, step } from './helpers.ts'

const unary = (o = {}, rest = {}) => signature({ i: {} }, { o }, { json: { backend: 'python' }, ...rest })
const MODELS = {
  f: unary(),
  test: unary({ datatype: 'BOOL', dims: [1] }),
  three: unary({ dims: [3, 4] }),
  stream: unary({}, { decoupled: true, json: { backend: '', ensemble_scheduling: {} } }),
}
const by = (model, from, to, rest = '') => step(model, `i=${from}`, `o=${to}`, rest)

function graph(...steps) {
  const { config, plan } = compile(`ensemble { ${steps.join('\n')} }`, MODELS)
  const models = plan.steps.map(({ modelName }) => MODELS[modelName])
  return graphOf(config, plan, models)
}

const shown = ({ edges }) =>
  edges.map((e) => `${e.from}>${e.to} ${e.role} ${e.name} ${e.datatype}[${e.shape}]${e.streams ? ' streams' : ''}`)

t.test('a tensor that two steps write has an edge from each, and conditions are edges', async (t) => {
  const branches = graph(by('f', 'x', 'y', 'when: "c"'), by('f', 'x', 'y', 'unless: "c"'), by('test', 'x', 'c'))
  t.same(
    branches.steps.map(({ number }) => number),
    [3, 1, 2],
  )
  t.same(shown(branches), [
    '0>3 data x FP32[-1,4]',
    '0>1 data x FP32[-1,4]',
    '3>1 when c BOOL[-1,1]',
    '0>2 data x FP32[-1,4]',
    '3>2 unless c BOOL[-1,1]',
    '1>0 data y FP32[-1,4]',
    '2>0 data y FP32[-1,4]',
  ])
  const filled = graph(by('f', 'x', 'y', 'when: "c" otherwise { key: "o" value: "x" }'))
  t.ok(shown(filled).includes('0>1 otherwise x FP32[-1,4]'))
})

t.test('slices, streams and nested ensembles', async (t) => {
  const sliced = graph(by('three', 'x', 'a'), by('f', 'a', 'y', 'for_each: "a"'))
  t.same(shown(sliced).slice(1), ['1>2 data a FP32[-1,3,4]', '2>0 data y FP32[-1,-1,4]'])
  t.match(sliced.steps, [{ for_each: false, backend: 'python' }, { for_each: true }])

  const streamed = graph(by('stream', 'x', 'a'), by('f', 'a', 'y'))
  t.same(shown(streamed), ['0>1 data x FP32[-1,4]', '1>2 data a FP32[-1,4] streams', '2>0 data y FP32[-1,4] streams'])
  t.match(streamed.steps[0], { backend: 'ensemble', decoupled: true, version: -1 })
  t.same(streamed.outputs, [{ name: 'y', datatype: 'FP32', shape: [-1, 4] }])
})
