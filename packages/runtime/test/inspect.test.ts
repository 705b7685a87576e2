import { appendFileSync, statSync, truncateSync } from 'node:fs'
import { join } from 'node:path'
import { inspect, Runtime } from '@consort/runtime'
import t from 'tap'
import { Graph } from '../../../scripts/onnx/graph.ts'
import { addGraph, ensemble, javascript, onnx, pipe, python, repository, serve, step, tensor } from './support.ts'

const POINTER = `version https://git-lfs.github.com/spec/v1\noid sha256:${'0'.repeat(64)}\nsize 9\n`
const ECHO = 'export const execute = ({ inputs }) => ({ Y: inputs.X })'
const add = (spec?) => onnx(addGraph(), spec)
const withFile = (bytes, config?) => ({ config, files: { '1/model.onnx': bytes } })
const labelled = (name) => tensor(name, 'FP32', [1], { labelFilename: `${name}.txt` })
const ofSeverity = ({ findings }, wanted) => findings.filter(({ severity }) => severity === wanted)

/** A field of protobuf that holds `parts`, or just the start of one that will hold `length` bytes. */
function field(id, ...parts) {
  const bytes = Buffer.concat(parts.map((part) => Buffer.from(part)))
  return Buffer.concat([header(id, bytes.length), bytes])
}
function header(id, length) {
  const digits = [id * 8 + 2]
  for (; length > 127; length = Math.floor(length / 128)) digits.push((length % 128) + 128)
  return Buffer.from([...digits, length])
}
const value = (id, name, ...shape) => field(id, field(1, name), field(2, field(1, [8, 1], ...shape)))
const ROWS = field(2, field(1, field(2, 'N')), field(1, [8, 1]))

t.test('it refuses the models that a server does, for the same reasons', async (t) => {
  const models = {
    add: add(),
    fine: ensemble(pipe('add', 'add')),
    no_file: { config: add().config, files: { '1/other.onnx': addGraph() } },
    pointer: withFile(POINTER),
    no_version: { config: add().config },
    no_such_version: add({ extra: 'version_policy { specific { versions: 3 } }' }),
    no_labels: add({ outputs: [labelled('Y')] }),
    ensemble_labels: ensemble(pipe('add'), { outputs: [labelled('Y')] }),
    foreign: add({ backend: 'tensorrt' }),
    misspelt_backend: add({ backend: 'pyton' }),
    unknown_kind: { files: { '1/weights.bin': 'x' } },
    syntax: withFile(addGraph(), 'input {'),
    wrong_type: add({ inputs: [tensor('X', 'INT32')] }),
    cannot_batch: onnx(addGraph(1, [1, 1])),
    threads: add({ extra: 'parameters { key: "intra_op_thread_count" value { string_value: "many" } }' }),
    timeout: javascript(ECHO, { extra: 'parameters { key: "execution_timeout_ms" value { string_value: "x" } }' }),
    passive: add({ extra: 'instance_group { passive: true }' }),
    warmup: add({
      extra: 'model_warmup { inputs { key: "X" value { data_type: TYPE_FP32 dims: 1 input_data_file: "x" } } }',
    }),
    few_labels: {
      config: `backend: "top_k" input { name: "scores" dims: 3 } parameters { key: "labels" value { string_value: "l.txt" } }`,
      files: { 'l.txt': 'one\n' },
    },
    missing_step: ensemble(pipe('add', 'ad')),
    pinned: ensemble([step('add', 'X', 'Y', { version: 2 })]),
    misfit: ensemble(pipe('add'), { inputs: [tensor('X', 'INT32')] }),
    hen: ensemble(pipe('egg')),
    egg: ensemble(pipe('hen')),
    twin: add(),
    cut: withFile(addGraph().subarray(0, 40)),
    empty: withFile(''),
    above: ensemble(pipe('wrong_type', 'syntax', 'no_file', 'hen')),
    far_above: ensemble(pipe('above')),
  }
  const modelRepository = [repository(t, models), repository(t, { twin: add() })]
  const machine = { cores: 2, gpus: [], hasCudaProvider: false }
  const { diagnostics } = await Runtime.open({ modelRepository }, machine).then(
    (runtime) => runtime.close(),
    (error) => error,
  )
  const inspection = await inspect({ modelRepository })
  for (const [name, model] of inspection.models) {
    const refusals = diagnostics.filter(({ model, severity }) => model === name && severity === 'error')
    const errors = ofSeverity(model, 'error')
    t.equal(refusals.length === 0, ['add', 'fine'].includes(name), `the server, on ${name}`)
    if (name.endsWith('above')) t.same([model.state, errors], ['blocked', []], name)
    // ONNX Runtime has its own words for these.
    else if (name === 'cut' || name === 'empty') t.match(errors, [{ message: /is not an ONNX model/ }], name)
    else t.same(errors, refusals, name)
  }
  t.equal(inspection.models.size, Object.keys(models).length)
})

t.test('one error hides no other, in its model or above it', async (t) => {
  const models = {
    bare: { config: add({ outputs: [labelled('Y'), labelled('Z')] }).config, files: { '1/readme': '' } },
    miswired: ensemble([step('gone', 'X', 'a'), step('bare', 'b', 'Y')]),
    above: ensemble(pipe('bare'), { inputs: [tensor('X', 'INT32')] }),
  }
  const found = (await inspect({ modelRepository: repository(t, models) })).models
  const messages = (name) => ofSeverity(found.get(name), 'error').map(({ message }) => message)
  t.match(messages('bare'), [/holds no model.onnx/, /labels of output 'Y'/, /labels of output 'Z'/])
  t.match(messages('miswired'), [/needs model 'gone'/, /'b', which is not connected/])
  t.match(messages('above'), [/inconsistent data type/])
})

t.test('an ensemble with errors of its own is still held against its steps', async (t) => {
  const outputs = [tensor('Y', 'INT32')]
  const edit = (from, to, spec?) => ({ config: ensemble(pipe('add', 'add'), spec).config.replace(from, to) })
  const models = {
    add: add(),
    typo: ensemble([step('add', 'X', 'mid'), step('add', 'mdi', 'Y')], { outputs }),
    cycle: ensemble([{ model: 'add', inputs: { X: 'Y', Z: 'X' }, outputs: { Y: 'Y' } }]),
    field: edit('platform', 'colour: 1 platform', { outputs }),
    // Each of these is one mistake.
    bad_type: edit('TYPE_FP32', 'TYPE_FLOAT'),
    bad_dims: ensemble(pipe('add'), { inputs: [tensor('X', 'FP32', [0, 2])] }),
    bad_map: edit('input_map', 'inputs_map'),
    bad_slices: ensemble([step('add', 'X', 'Y')]),
  }
  models.bad_slices.config = models.bad_slices.config.replace('input_map', 'for_each: "x" input_map')
  const found = (await inspect({ modelRepository: repository(t, models) })).models
  const expected = {
    typo: [/'mdi', which is not connected/, /'Y' has an inconsistent data type/],
    cycle: [/in a cycle/, /non-existing input 'Z'/],
    field: [/unknown field 'colour'/, /'Y' has an inconsistent data type/],
    bad_type: [/TYPE_FLOAT/],
    bad_dims: [/each size must be/],
    bad_map: [/unknown field 'inputs_map'/],
    bad_slices: [/in 'for_each'/],
  }
  for (const [name, patterns] of Object.entries(expected)) {
    const messages = found.get(name).findings.map(({ message }) => message)
    t.match(messages, patterns, name)
    t.equal(messages.length, patterns.length, name)
  }
})

t.test('the commonest errors come with a fix', async (t) => {
  const cases = {
    no_file: [{ config: add().config, files: { '1/readme': '' } }, /put the model's file there/],
    no_version: [{ config: add().config }, /make a folder 1/],
    policy: [add({ extra: 'version_policy { specific { versions: 3 } }' }), /versions that it has: 1$/],
    dims: [add({ inputs: [tensor('X', 'FP32', [0])] }), /write -1/],
    type: [ensemble(pipe('add'), { inputs: [tensor('X', 'INT32')] }), /same data type/],
    shape: [ensemble(pipe('add'), { inputs: [tensor('X', 'FP32', [5])] }), /same shape/],
    no_map: [ensemble([{ model: 'add', inputs: {}, outputs: { Y: 'Y' } }]), /add input_map/],
  }
  const models = Object.fromEntries(Object.entries(cases).map(([name, [model]]) => [name, model]))
  const found = (await inspect({ modelRepository: repository(t, { add: add(), ...models }) })).models
  for (const [name, [, fix]] of Object.entries(cases)) t.match(ofSeverity(found.get(name), 'error'), [{ fix }], name)
})

t.test('an ONNX model gets the config that a server gives it', async (t) => {
  const graph = new Graph()
  graph.output('same', 'BYTES', [2, -1], graph.input('text', 'BYTES', [2, -1]))
  graph.output('one', 'INT64', [], graph.input('scalar', 'INT64', []))
  const models = {
    batches: withFile(addGraph(1, [-1, -1, 3])),
    scalars: withFile(addGraph(1, [-1])),
    fixed: withFile(graph.serialize()),
    partial: withFile(addGraph(), 'max_batch_size: 2 input { name: "X" data_type: TYPE_FP32 dims: 1 }'),
  }
  const { runtime, modelRepository } = await serve(t, models, { defaultMaxBatchSize: 6 })
  const found = (await inspect({ modelRepository, defaultMaxBatchSize: 6 })).models
  for (const name in models) t.same(found.get(name).compiled.get(1).config, runtime.model(name).config, name)

  const strict = (await inspect({ modelRepository, autoCompleteConfig: false })).models
  t.match(strict.get('batches').findings, [{ severity: 'error', message: /auto-completion is off/ }])
})

t.test('weights are stepped over, and are no inputs', async (t) => {
  const ends = Buffer.concat([value(11, 'X', ROWS), value(11, 'W', ROWS), value(12, 'Y', ROWS)])
  const external = field(5, field(8, 'W'), field(13, field(1, 'location'), field(2, 'weights.bin')))
  // More than a Buffer can hold on Node 20, in a file that takes no room.
  const size = 5 * 2 ** 30
  const weights = Buffer.concat([field(8, 'W'), header(9, size)])
  const start = Buffer.concat([header(5, weights.length + size), weights])
  const modelRepository = repository(t, {
    huge: withFile(Buffer.concat([header(7, start.length + size + ends.length), start])),
    apart: withFile(field(7, external, ends)),
    shapeless: withFile(field(7, value(11, 'X', ROWS), value(12, 'Y'))),
  })
  const path = join(modelRepository, 'huge/1/model.onnx')
  truncateSync(path, statSync(path).size + size)
  appendFileSync(path, ends)

  const { models } = await inspect({ modelRepository })
  const { inputs, outputs } = models.get('huge').compiled.get(1).config
  t.same(
    [...inputs, ...outputs].map(({ name, dims }) => [name, dims]),
    [
      ['X', [1]],
      ['Y', [1]],
    ],
  )
  t.match(ofSeverity(models.get('apart'), 'error'), [{ message: /weights.bin, which does not exist/ }])
  t.match(models.get('shapeless'), { state: 'uncertain', findings: [{ severity: 'note' }] })
})

t.test('what Python may complete gives notes, and only what it cannot change gives errors', async (t) => {
  const COMPLETES = 'class TritonPythonModel:\n    def auto_complete_config(config): ...'
  const more = [{ model: 'partial', inputs: { X: 'X', added: 'X' }, outputs: { Y: 'Y' } }]
  const modelRepository = repository(t, {
    add: add(),
    bare: { files: { '1/model.py': COMPLETES } },
    heir: { files: { '1/model.py': 'class TritonPythonModel(Base): ...' } },
    partial: python(COMPLETES),
    plain: python('class TritonPythonModel: ...'),
    on_bare: ensemble(pipe('bare', 'heir', 'add')),
    on_partial: ensemble(more),
    on_plain: ensemble([{ ...more[0], model: 'plain' }]),
    wrong_anyway: ensemble(pipe('bare', 'add'), { outputs: [tensor('Y', 'INT32')] }),
  })
  const { models } = await inspect({ modelRepository })
  const inState = (wanted) => [...models.values()].filter(({ state }) => state === wanted).map(({ name }) => name)
  t.same(inState('uncertain'), ['bare', 'heir', 'on_bare', 'on_partial', 'partial'])
  t.same(inState('invalid'), ['on_plain', 'wrong_anyway'])
  t.match(models.get('bare').findings, [{ severity: 'note', message: /its tensors were not checked/ }])
  t.match(ofSeverity(models.get('on_partial'), 'note'), [{ message: /^unless .* 'partial', .* input 'added'/ }])
})
