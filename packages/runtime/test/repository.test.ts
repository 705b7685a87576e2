import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { addGraph, ensemble, javascript, onnx, pipe, repository, row, serve, step, tensor, values } from './support.ts'

const ECHO = 'export const execute = ({ inputs }) => ({ Y: inputs.X })'

/** Version N adds N. */
function versioned(extra) {
  const files = Object.fromEntries(
    ['1', '2', '10', '03', 'draft'].map((name) => [`${name}/model.onnx`, addGraph(parseInt(name) || 0)]),
  )
  return { config: onnx(undefined, { extra }).config, files }
}

t.test('version policies', async (t) => {
  const { runtime, infer, log } = await serve(t, {
    latest: versioned(''),
    two: versioned('version_policy { latest { num_versions: 2 } }'),
    all: versioned('version_policy { all {} }'),
    specific: versioned('version_policy { specific { versions: [1, 7] } }'),
    both: ensemble([step('all', 'X', 't', { version: 1 }), step('all', 't', 'Y')]),
  })
  const versionsOf = (name) => runtime.model(name).metadata().versions.join()
  t.same(['latest', 'two', 'all', 'specific', 'both'].map(versionsOf), ['10', '2,10', '1,2,10', '1', '1'])
  t.match(log.find(({ level }) => level === 'warn').message, 'version 7 is in the policy')
  t.match(await infer('all', { X: row(0) }, { version: 2 }), { modelVersion: 2, outputs: { Y: { data: [2] } } })
  t.same(values(await infer('both', { X: row(0) })), [11], 'one model in two versions')
  t.same(
    runtime.statistics('all').map(({ inference_count }) => inference_count),
    [1, 1, 1],
  )
  t.throws(() => runtime.model('latest', 1), { code: 'NOT_FOUND', message: /version 1 is not found/ })
  t.throws(() => runtime.model('nobody'), { code: 'NOT_FOUND', message: /Request for unknown model: 'nobody'/ })
})

t.test('an ONNX file alone is a model, and the short form needs only its steps', async (t) => {
  const text = `// Two in a row.
    ensemble {
      step { model_name: "bare" input_map { key: "X" value: "in" } output_map { key: "Y" value: "mid" } }
      step { model_name: "folder" input_map { key: "X" value: "mid" } output_map { key: "Y" value: "out" } }
    }`
  const { runtime, infer } = await serve(t, {
    bare: { files: { '1/model.onnx': addGraph(1, [-1, 2]) } },
    folder: { files: { '1/model.onnx/model.onnx': addGraph(2, [-1, 2]) } },
    short: { files: { 'ensemble_config.pbtxt': text } },
  })
  t.match(runtime.model('bare').config.json, {
    name: 'bare',
    max_batch_size: 4,
    dynamic_batching: {},
    instance_group: [{ kind: 'KIND_CPU', count: 2 }],
  })
  t.same(runtime.model('short').metadata().inputs, [{ name: 'in', datatype: 'FP32', shape: [-1, 2] }])
  t.same(values(await infer('short', { in: row(1, 2) }), 'out'), [4, 5])
})

t.test('every error of a repository is reported at once, with its place', async (t) => {
  const models = {
    good: onnx(addGraph()),
    a_limit: ensemble(pipe('good'), { maxInflightRequests: -5 }),
    b_wiring: ensemble([step('good', 'X', 'Y')], { inputs: [tensor('X', 'INT32')] }),
    c_corrupt: onnx(Buffer.from('not a model')),
    d_above: ensemble(pipe('c_corrupt', 'absent')),
    e_no_version: { config: onnx().config },
    f_no_file: { config: onnx().config, files: { '1/': '' } },
    g_backend: javascript(ECHO, { backend: 'tensorrt' }),
    h_labels: onnx(addGraph(), { outputs: [tensor('Y', 'FP32', [1], { labelFilename: 'none.txt' })] }),
    i_syntax: javascript('export function execute( {'),
    j_exports: javascript('export const run = 1'),
    k_initialize: javascript(`${ECHO}\nexport function initialize() { throw new Error('no key') }`),
    l_exits: javascript(`${ECHO}\nexport function initialize() { process.exit(3) }`),
    m_parameter: onnx(addGraph(), {
      extra: 'parameters { key: "intra_op_thread_count" value { string_value: "many" } }',
    }),
    n_cycle: ensemble(pipe('n_cycle')),
  }
  const error = await serve(t, models).catch((error) => error)
  const expected = [
    ['a_limit', 6, /max_inflight_requests.*Expected integer, got: -/],
    ['b_wiring', 9, /inconsistent data type/],
    ['c_corrupt', undefined, /version 1 failed to load: .*is not an ONNX model/],
    ['d_above', 7, /c_corrupt/],
    ['d_above', 13, /absent/],
    ['e_no_version', undefined, /at least one version must be available/],
    ['f_no_file', undefined, /holds no model.onnx/],
    ['g_backend', 1, /backend 'tensorrt' is not available/],
    ['h_labels', 4, /labels of output 'Y' cannot be read/],
    ['i_syntax', undefined, /could not be imported/],
    ['j_exports', undefined, /exports neither an execute nor/],
    ['k_initialize', undefined, /threw in initialize: no key/],
    ['l_exits', undefined, /exited with code:? 3/],
    ['m_parameter', 5, /intra_op_thread_count.*'many'/],
    ['n_cycle', 7, /circular dependency/],
  ]
  t.same(
    error.diagnostics.map(({ model, line }) => [model, line]),
    expected.map(([model, line]) => [model, line]),
  )
  t.match(
    error.diagnostics.map(({ message }) => message),
    expected.map(([, , message]) => message),
  )
  t.match(error.diagnostics[1], { step: 1, tensor: 'X', file: /b_wiring.config\.pbtxt$/ })
  t.match(error.message, /b_wiring.config\.pbtxt:9:\d+: error: model 'b_wiring'/)

  const { runtime, infer } = await serve(t, models, { exitOnError: false })
  t.same(values(await infer('good', { X: row(1) })), [2], 'the rest can be served all the same')
  t.equal(await runtime.allModelsReady(), false)
  t.throws(() => runtime.model('c_corrupt'), { code: 'UNAVAILABLE' })
  t.same(
    runtime.workers().map(({ models }) => models),
    [['good:1'], ['good:1']],
    'and failed models leave no worker',
  )
})

t.test('a tensor that nothing reads gets a warning, and its step never runs', async (t) => {
  const { infer, log, statistics } = await serve(t, {
    used: onnx(addGraph()),
    unused: onnx(addGraph()),
    e: ensemble([step('used', 'X', 'Y'), step('unused', 'X', 'loose')]),
  })
  t.match(
    log.filter(({ level }) => level === 'warn'),
    [{ model: 'e', step: 2, tensor: 'loose' }],
  )
  await infer('e', { X: row(1) })
  t.same(
    ['used', 'unused'].map((name) => statistics(name).inference_count),
    [1, 0],
  )
})

t.test('what is and is not a repository', async (t) => {
  const [first, second] = [repository(t, { a: onnx(addGraph()) }), repository(t, { b: onnx(addGraph()) })]
  writeFileSync(join(first, 'README.md'), '')
  for (const name of ['.git', 'notes']) mkdirSync(join(first, name))
  symlinkSync(join(second, 'b'), join(first, 'linked'))
  const { runtime } = await serve(t, first, { modelRepository: [first, second] })
  t.same(
    runtime.statistics().map(({ name }) => name),
    ['a', 'b', 'linked'],
  )
  t.ok(await runtime.allModelsReady())

  await t.rejects(serve(t, join(first, 'a')), /is one model's folder/)
  await t.rejects(serve(t, join(first, 'nowhere')), /cannot be read/)
  await t.rejects(
    serve(t, first, { modelRepository: [first, repository(t, { a: onnx(addGraph()) })] }),
    /it is also in/,
  )
})

t.test('labels and classification, inherited through nested ensembles', async (t) => {
  const spec = { inputs: [tensor('X', 'FP32', [-1])], outputs: [tensor('Y', 'FP32', [-1])] }
  const model = javascript(ECHO, { ...spec, outputs: [tensor('Y', 'FP32', [-1], { labelFilename: 'labels.txt' })] })
  model.files['labels.txt'] = '\ufeffant\r\nbee\r\n\r\ndog\r\n'
  const { infer } = await serve(t, {
    model,
    inner: ensemble(pipe('model'), spec),
    outer: ensemble(pipe('inner'), spec),
  })
  const top = async (X, count) => {
    const { shape, data } = (await infer('outer', { X }, { classification: { Y: count } })).outputs.Y
    return [shape, data.map(String)]
  }
  t.same(await top({ shape: [2, 3], data: [0.5, NaN, 2, -1, -1, Infinity] }, 9), [
    [2, 3],
    ['2.000000:2', '0.500000:0:ant', 'nan:1:bee', 'inf:2', '-1.000000:0:ant', '-1.000000:1:bee'],
  ])
  const many = Array.from({ length: 1000 }, (_, index) => (index * 37) % 1000)
  const huge = { shape: [1, 70_000], data: new Float32Array(70_000) }
  await t.rejects(top(huge, 70_000), { code: 'INVALID_ARG', message: /at most 65536 classes/ })
  t.same(await top(row(...many), 2), [
    [1, 2],
    ['999.000000:27', '998.000000:54'],
  ])
})

t.test('warm-up runs on every instance before the model is ready, outside the statistics', async (t) => {
  const source = `export function executeBatch(requests) {
    console.log(requests.map(({ inputs }) => inputs.X.data[0]).join())
    if (requests[0].inputs.X.data[0] < 0) throw new Error('too cold')
    return requests.map(({ inputs }) => ({ Y: inputs.X }))
  }`
  const warmed = (value) => {
    const sample = (name, size, data) =>
      `model_warmup { name: "${name}" ${size} inputs { key: "X" value { data_type: TYPE_FP32 dims: 1 ${data} } } }`
    const extra = `instance_group { count: 2 }
      ${sample('zeros', 'batch_size: 3 count: 2', 'zero_data: true')} ${sample('file', 'batch_size: 1', 'input_data_file: "x"')}`
    const model = javascript(source, { extra })
    return { ...model, files: { ...model.files, 'warmup/x': Buffer.from(Float32Array.of(value).buffer) } }
  }
  const { log, statistics } = await serve(t, { m: warmed(5) })
  for (const instance of ['m_0_0', 'm_0_1']) {
    t.same(
      log.filter((line) => line.instance === instance).map(({ message }) => message),
      ['0,0,0', '0,0,0', '5'],
    )
  }
  t.equal(statistics('m').execution_count, 0)
  await t.rejects(serve(t, { m: warmed(-1) }), /failed to run warmup sample 'file'.*too cold/)
})

t.test('a bad request is refused with the name of what is wrong', async (t) => {
  const inputs = [tensor('X'), tensor('Z')]
  const { infer } = await serve(t, { m: javascript(ECHO, { inputs, maxBatchSize: 2 }) })
  const good = { X: row(1), Z: row(1) }
  const three = { shape: [3, 1], data: [1, 2, 3] }
  const cases = [
    [{ X: row(1) }, {}, /expected 2 inputs but got 1 .*missing 'Z'/],
    [{ ...good, Q: { datatype: 'FP32', ...row(1) } }, {}, /unexpected inference input 'Q'/],
    [good, { outputs: ['Q'], id: 'r1' }, /^\[request id: r1\] unexpected inference output 'Q'/],
    [good, { outputs: ['Y', 'Y'] }, /'Y' is asked for twice/],
    [{ ...good, Z: { datatype: 'INT32', ...row(1) } }, {}, /'Z' data-type is 'INT32'/],
    [{ ...good, Z: row(1, 2) }, {}, /unexpected shape for input 'Z'/],
    [{ ...good, Z: three }, {}, /'Z' batch size does not match other inputs/],
    [{ X: three, Z: three }, {}, /batch-size must be <= 2/],
  ]
  for (const [inputs, options, message] of cases)
    await t.rejects(infer('m', inputs, options), { code: 'INVALID_ARG', message })
})
