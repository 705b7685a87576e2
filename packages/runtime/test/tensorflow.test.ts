import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { modelConfig } from '../../../scripts/generate.ts'
import { FRAMEWORKS_PYTHON } from '../../../scripts/python.ts'
import { takeFrom } from '../../../scripts/test/docs-snippets/blocks.ts'
import { column, errorsOf, matrix, near, numbers, texts } from './built-in-support.ts'
import { checkFindings, NEEDS_FRAMEWORKS, runWithFrameworks } from './frameworks-support.ts'
import { runRecipe } from './recipes-support.ts'
import { control, END, sequenceOf, START, state, stateful, ys } from './sequence-support.ts'
import { ensemble, repository, serve, step, tensor } from './support.ts'

const exported = repository(t)
const { rows, scores } = NEEDS_FRAMEWORKS.skip ? {} : await runWithFrameworks('tensorflow_models.py', exported)

const parameters = (values) =>
  Object.entries(values)
    .map(([key, value]) => `parameters { key: "${key}" value { string_value: "${value}" } }`)
    .join('\n')
const declared = (spec) => modelConfig({ backend: 'tensorflow', maxBatchSize: 8, ...spec })
const NODES = { inputs: [tensor('features', 'FP32', [4])], outputs: [tensor('scores', 'FP32', [3])] }
const SCORING = { inputs: [tensor('X', 'FP32', [4])], outputs: [tensor('Y', 'FP32', [3])] }

/** `name` is an export of tensorflow_models.py. */
function saved(name, config = '', folder = '1/model.savedmodel') {
  const paths = readdirSync(join(exported, name), { recursive: true, encoding: 'utf8' })
  const files = paths.filter((path) => statSync(join(exported, name, path)).isFile())
  return {
    config,
    files: Object.fromEntries(files.map((path) => [join(folder, path), readFileSync(join(exported, name, path))])),
  }
}

function graphDef(name, spec, files = {}) {
  const config = `platform: "tensorflow_graphdef"\n${declared({ ...NODES, ...spec })}`
  return { config, files: { '1/model.graphdef': readFileSync(join(exported, `${name}.graphdef`)), ...files } }
}

const open = (t, models, options = {}) => serve(t, models, { python: FRAMEWORKS_PYTHON, ...options })
const complaints = (log) =>
  log.filter(({ level }) => level === 'warn' || level === 'error').map(({ message }) => message)

t.test("every kind of export gives TensorFlow's answers, in an ensemble under load", NEEDS_FRAMEWORKS, async (t) => {
  const extra = 'dynamic_batching { max_queue_delay_microseconds: 20000 }'
  const old = parameters({ TF_GRAPH_TAG: 'serve,old', TF_NUM_INTRA_THREADS: 1, TF_USE_PER_SESSION_THREADS: 'yes' })
  const byNodes = (model, to) => ({ model, inputs: { features: 'X' }, outputs: { scores: to } })
  const outputs = [...'ABCD']
  const { infer, runtime, statistics, log } = await open(t, {
    tf2: saved('tf2'),
    tf1: saved('tf1', declared({ ...SCORING, maxBatchSize: 0, extra: old }), '1'),
    frozen: graphDef('frozen', { extra }),
    variables: graphDef(
      'variables',
      { extra: `${extra} ${parameters({ TF_INIT_OPS_FILE: 'init.json' })}` },
      { 'init.json': '{"init_ops": ["init"]}' },
    ),
    all: ensemble([step('tf2', 'X', 'A'), step('tf1', 'X', 'B'), byNodes('frozen', 'C'), byNodes('variables', 'D')], {
      maxBatchSize: 4,
      inputs: SCORING.inputs,
      outputs: outputs.map((name) => tensor(name, 'FP32', [3])),
    }),
  })
  t.match(runtime.model('tf2').config, {
    platform: 'tensorflow_savedmodel',
    maxBatchSize: 4,
    inputs: [{ name: 'X', datatype: 'FP32', dims: [4] }],
    outputs: [
      { name: 'Y', datatype: 'FP32', dims: [3] },
      { name: 'best', datatype: 'INT64', dims: [1], reshape: [] },
    ],
  })
  t.equal(runtime.model('tf1').config.maxBatchSize, 4, 'batching is completed though the tensors are listed')

  const spans = Array.from({ length: 180 }, (_, at) => [at % 45, (at % 45) + 1 + (at % 2)])
  const results = await Promise.all(spans.map((span) => infer('all', { X: matrix(rows.slice(...span)) })))
  const expected = spans.flatMap((span) => scores.slice(...span).flat())
  for (const name of outputs)
    near(
      t,
      results.flatMap(({ outputs }) => numbers(outputs[name])),
      expected,
      1e-5,
      name,
    )
  for (const name of ['tf2', 'tf1', 'frozen']) t.ok(statistics(name).execution_count < spans.length, `${name} batched`)
  t.same(complaints(log), [], 'TensorFlow starts quietly')
})

t.test('other signatures: strings and tables, scalars, and a sequence', NEEDS_FRAMEWORKS, async (t) => {
  const signature = (name) => parameters({ TF_SIGNATURE_DEF: name })
  const sequence = stateful({
    states: [state()],
    controls: [control('START', 'FP32', [0, 1])],
    extra: signature('digits'),
  })
  const server = await open(t, {
    text: saved(
      'tf2',
      `${signature('text')} dynamic_batching { preferred_batch_size: 3 max_queue_delay_microseconds: 1000000 }`,
    ),
    scalars: saved('tf2', signature('scalars')),
    digits: saved('tf2', declared({ ...sequence, inputs: [tensor('X')], outputs: [tensor('Y')] })),
  })
  t.match(complaints(server.log), [/output 'odd' is left out: it is complex64/])

  const say = (word, pick) => server.infer('text', { word: column([word]), pick: column([pick]) })
  const [dog, bad, other] = [say('dog', 0), say('cat', 7), say('é\0', 1)]
  await t.rejects(bad, { message: /is not in \[0, 2\)/ })
  const said = (await Promise.all([dog, other])).map(({ outputs }) => [...texts(outputs.said), ...numbers(outputs.id)])
  t.same(said, [
    ['dog!', 1],
    ['é\0?', -1],
  ])

  const { outputs } = await server.infer('scalars', { count: { shape: [1], data: [5] } })
  t.same([outputs.total.shape, numbers(outputs.total), texts(outputs.text)], [[1], [10], ['5']])

  const [a, b] = [1, 2].map((id) => sequenceOf(server, 'digits', id))
  t.same(await ys(a(1, START), b(7, START), a(2), b(8, END), a(3, END)), [1001, 1007, 12, 78, 123])
})

t.test('a config that does not fit its file is an error at load', NEEDS_FRAMEWORKS, async (t) => {
  const cases = {
    tag: [saved('tf1'), /no graph tagged 'serve': set TF_GRAPH_TAG to 'old,serve'/],
    signature: [
      saved('tf2', parameters({ TF_SIGNATURE_DEF: 'txt' })),
      /no signature 'txt': set TF_SIGNATURE_DEF to .*'text'/,
    ],
    dims: [saved('tf2', declared({ ...SCORING, inputs: [tensor('X', 'FP32', [5])] })), /the model file has \[-1,4\]/],
    node: [graphDef('frozen', { outputs: SCORING.outputs }), /output 'Y' is not a node of the graph/],
  }
  const models = Object.fromEntries(Object.entries(cases).map(([name, [model]]) => [name, model]))
  const { log } = await open(t, models, { exitOnError: false })
  for (const [name, [, says]] of Object.entries(cases)) t.match(errorsOf(log, name), says, name)
})

t.test('on a machine with a GPU that TensorFlow does not find', NEEDS_FRAMEWORKS, async (t) => {
  // This also hides a real GPU from a build that could use it.
  t.intercept(process, 'env', { value: { ...process.env, CUDA_VISIBLE_DEVICES: '' } })
  const models = {
    auto: graphDef('frozen', {}),
    asked: graphDef('frozen', { extra: 'instance_group { kind: KIND_GPU }' }),
  }
  const { infer, log } = await open(t, models, { machine: { gpus: [0] }, exitOnError: false })
  near(t, numbers((await infer('auto', { features: matrix([rows[0]]) })).outputs.scores), scores[0], 1e-5, 'on the CPU')
  t.match(complaints(log).join(), /it runs on the CPU, since the installed TensorFlow does not find GPU 0/)
  t.match(errorsOf(log, 'asked'), /install 'tensorflow\[and-cuda\]', or use KIND_CPU/)
})

t.test('what check finds without TensorFlow', async (t) => {
  const model = (config = '') => ({ config, files: { '1/model.savedmodel/saved_model.pb': '' } })
  const cases = {
    unread: [model(), 'note', /only TensorFlow can read its signature, so its tensors were not checked/],
    lacking: [model(), 'warning', /needs 'tensorflow'/],
    threads: [model(parameters({ TF_NUM_INTER_THREADS: -1 })), 'error', /must be a whole number from 0/],
    shared: [
      model(`backend: "tensorflow" ${parameters({ MAX_SESSION_SHARE_COUNT: 2 })}`),
      'warning',
      /has no effect on a TensorFlow model/,
    ],
    init: [model(parameters({ TF_INIT_OPS_FILE: 'init.json' })), 'error', /there is no init.json/],
    outside: [model(parameters({ TF_INIT_OPS_FILE: '../init.json' })), 'error', /inside the model's folder/],
    platform: [model('platform: "tensorflow_graphdef"'), 'error', /holds no model.graphdef/],
    graph: [{ files: { '1/model.graphdef': '' } }, 'error', /must specify 'input' and 'output'/],
  }
  await checkFindings(t, cases)
})

t.test("the manual's recipe", NEEDS_FRAMEWORKS, async (t) => {
  const page = takeFrom('tensorflow')
  const { models, expected } = await runRecipe(
    t,
    page('python'),
    `model(np.float32(${JSON.stringify(rows)}))["scores"]`,
  )
  writeFileSync(join(models, 'scorer/config.pbtxt'), page('protobuf'))
  const { outputs } = await (await open(t, models)).infer('scorer', { features: matrix(rows) })
  near(t, numbers(outputs.scores), expected, 1e-5, 'scores')
})
