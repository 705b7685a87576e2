import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { modelConfig } from '../../../scripts/generate.ts'
import { FRAMEWORKS_PYTHON } from '../../../scripts/python.ts'
import { takeFrom } from '../../../scripts/test/docs-snippets/blocks.ts'
import { errorsOf, matrix, near, numbers } from './built-in-support.ts'
import { checkFindings, NEEDS_FRAMEWORKS, runWithFrameworks } from './frameworks-support.ts'
import { runRecipe } from './recipes-support.ts'
import { ensemble, javascript, repository, serve, step, tensor } from './support.ts'

const trained = repository(t)
const made = NEEDS_FRAMEWORKS.skip ? { rows: [] } : await runWithFrameworks('fil_models.py', trained)
const { answers } = made
const rows = made.rows.map((row) => row.map((value) => value ?? NaN))
const FILES = {
  json: ['xgboost_json', 'xgboost.json'],
  ubj: ['xgboost_ubj', 'xgboost.ubj'],
  txt: ['lightgbm', 'model.txt'],
  tl: ['treelite_checkpoint', 'checkpoint.tl'],
}
const CLASS = { is_classifier: true }
const PROBABILITIES = { is_classifier: true, predict_proba: true }
const input = (dims) => [tensor('input__0', 'FP32', dims)]
const withShap = (width, dims) => [tensor('output__0', 'FP32', [width]), tensor('treeshap_output', 'FP32', dims)]

function config(parameters, { extra = '', ...spec } = {}, width = 1) {
  const written = Object.entries(parameters).filter(([, value]) => value !== undefined)
  const lines = written.map(([key, value]) => `parameters { key: "${key}" value { string_value: "${value}" } }`)
  const tensors = { inputs: input([4]), outputs: [tensor('output__0', 'FP32', [width])] }
  return modelConfig({ backend: 'fil', maxBatchSize: 64, ...tensors, ...spec, extra: [extra, ...lines].join('\n') })
}

/** `file` is one that fil_models.py has written. */
function forest(file, width, parameters = {}, { filename = '', ...spec } = {}) {
  const [model_type, usual] = FILES[file.split('.')[1]]
  const files = { [`1/${filename || usual}`]: readFileSync(join(trained, file)) }
  return { config: config({ model_type, ...parameters }, spec, width), files }
}

/** A LightGBM file, with its text changed. */
function rewritten(file, change) {
  const { config, files } = forest(file, 1)
  return { config, files: { '1/model.txt': change(files['1/model.txt'].toString()) } }
}

const open = (t, models, options = {}) => serve(t, models, { python: FRAMEWORKS_PYTHON, ...options })
const above = (threshold, file) => answers[file].map(([probability]) => Number(probability > threshold))
const best = (file) => answers[file].map((scores) => scores.indexOf(Math.max(...scores)))
const softmax = (row) => row.map((value) => Math.exp(value) / row.reduce((sum, each) => sum + Math.exp(each), 0))

t.test("each kind of forest gives its library's answers, in FIL's shapes", NEEDS_FRAMEWORKS, async (t) => {
  t.ok(rows.flat().some(Number.isNaN), 'some values are missing')
  const tuning = { algo: 'ALGO_AUTO', storage_type: 'AUTO', blocks_per_sm: 0, chunk_size: 4, cpu_nthread: 64 }
  const onGpu = { extra: 'instance_group { kind: KIND_GPU }' }
  const cases = {
    regression: [forest('value.json', 1, { output_class: false }, onGpu), answers['value.json'].flat()],
    targets: [forest('targets.json', 2), answers['targets.json']],
    linear: [forest('linear.json', 1), answers['linear.json'].flat()],
    windows: [rewritten('binary.txt', (text) => text.replaceAll('\n', '\r\n')), answers['binary.txt'].flat()],
    threshold: [
      forest(
        'binary.ubj',
        1,
        { output_class: true, threshold: 0.8, model_type: 'xgboost' },
        { filename: 'xgboost.model' },
      ),
      above(0.8, 'binary.ubj'),
    ],
    softmax: [forest('three.ubj', 3, PROBABILITIES), answers['three.ubj margin'].map(softmax)],
    both: [forest('binary.txt', 2, PROBABILITIES), answers['binary.txt'].map(([p]) => [1 - p, p])],
    best: [forest('three.txt', 1, CLASS), best('three.txt')],
    positive: [forest('binary.tl', 1, { ...PROBABILITIES, ...tuning }), answers['binary.txt'].flat()],
    guessed: [forest('binary.tl', 1, { ...CLASS, model_type: undefined }, { backend: '' }), above(0.5, 'binary.txt')],
    random: [forest('three.tl', 3, PROBABILITIES), answers['three.tl']],
    unbatched: [
      forest('three.tl', 1, CLASS, {
        maxBatchSize: 0,
        inputs: input([-1, 4]),
        outputs: [tensor('output__0', 'FP32', [-1, 1])],
      }),
      best('three.tl'),
    ],
  }
  const { infer, log } = await open(
    t,
    Object.fromEntries(Object.entries(cases).map(([name, [model]]) => [name, model])),
  )
  for (const [name, [, expected]] of Object.entries(cases)) {
    const { output__0: output } = (await infer(name, { input__0: matrix(rows) })).outputs
    t.same(output.shape, Array.isArray(expected[0]) ? [rows.length, expected[0].length] : [rows.length], name)
    near(t, numbers(output), expected.flat(), 1e-5, name)
  }
  t.same((await infer('regression', { input__0: matrix([rows[0]]) })).outputs.output__0.shape, [1])
  const classified = await infer('regression', { input__0: matrix(rows) }, { classification: { output__0: 1 } })
  t.equal(classified.outputs.output__0.data.length, rows.length)
  t.same(
    log.filter(({ level }) => level === 'warn' || level === 'error'),
    [],
  )
})

t.test('a forest that was stopped early uses all its trees, and says how to drop some', NEEDS_FRAMEWORKS, async (t) => {
  const { infer, log } = await open(t, { stopped: forest('stopped.json', 1), best: forest('best.json', 1) })
  for (const name of ['stopped', 'best']) {
    const { outputs } = await infer(name, { input__0: matrix(rows) })
    near(t, numbers(outputs.output__0), answers[`${name}.json`].flat(), 1e-5, name)
  }
  const warnings = log.filter(({ level }) => level === 'warn')
  t.equal(warnings.length, 1)
  t.match(warnings[0], { model: 'stopped', message: /all 4 rounds .* save `model.get_booster\(\)\[:1]`/ })
})

t.test('in an ensemble under load, with Shapley values', NEEDS_FRAMEWORKS, async (t) => {
  const extra = 'dynamic_batching { max_queue_delay_microseconds: 20000 }'
  const scoring = (model, to) => ({ model, inputs: { input__0: 'X' }, outputs: to })
  const { infer, statistics } = await open(t, {
    xgboost: forest('value.json', 1, {}, { extra: `${extra} instance_group { count: 2 }`, outputs: withShap(1, [5]) }),
    lightgbm: forest('three.txt', 3, PROBABILITIES, { extra, inputs: input([-1]), outputs: withShap(3, [3, 5]) }),
    same: javascript('export const execute = ({ inputs }) => ({ Y: inputs.X })'),
    all: ensemble(
      [
        scoring('xgboost', { output__0: 'value', treeshap_output: 'A' }),
        step('same', 'value', 'Y'),
        scoring('lightgbm', { output__0: 'P', treeshap_output: 'B' }),
      ],
      {
        inputs: [tensor('X', 'FP32', [4])],
        outputs: [tensor('Y'), tensor('A', 'FP32', [5]), tensor('P', 'FP32', [3]), tensor('B', 'FP32', [3, 5])],
      },
    ),
  })
  const spans = Array.from({ length: 180 }, (_, at) => [at % 45, (at % 45) + 1 + (at % 3)])
  const results = await Promise.all(spans.map((span) => infer('all', { X: matrix(rows.slice(...span)) })))
  for (const [name, file] of Object.entries({
    Y: 'value.json',
    A: 'value.json shap',
    P: 'three.txt',
    B: 'three.txt shap',
  })) {
    const expected = spans.flatMap((span) => answers[file].slice(...span).flat())
    near(
      t,
      results.flatMap(({ outputs }) => numbers(outputs[name])),
      expected,
      1e-5,
      name,
    )
  }
  t.same(results[1].outputs.Y.shape, [2, 1])
  for (const name of ['xgboost', 'lightgbm']) t.ok(statistics(name).execution_count < spans.length / 2, 'it batched')
  await t.rejects(infer('lightgbm', { input__0: matrix([[1, 2, 3]]) }), {
    code: 'INVALID_ARG',
    message: /has 3 values in a row, but the forest has 4 features/,
  })
})

t.test('a config or a file that does not fit is an error at load', NEEDS_FRAMEWORKS, async (t) => {
  const file = (model_type, name, content) => ({ config: config({ model_type }), files: { [`1/${name}`]: content } })
  const cases = {
    features: [
      forest('value.tl', 1, {}, { inputs: input([5]) }),
      /\[5\], but the forest has 4 features: set its 'dims' to \[4\]/,
    ],
    unbatched: [forest('value.tl', 1, {}, { maxBatchSize: 0 }), /set its 'dims' to \[-1, 4\]/],
    classes: [forest('three.tl', 1, PROBABILITIES), /gives 3 for each row: set its 'dims' to \[3\], or get the class/],
    one_class: [forest('three.tl', 3, CLASS), /to \[1\], or set predict_proba true/],
    binary: [forest('binary.tl', 3, PROBABILITIES), /to \[1\] or \[2\]/],
    shap: [forest('value.tl', 1, {}, { outputs: withShap(1, [5]) }), /Treelite computes no Shapley values/],
    shap_dims: [forest('three.txt', 3, {}, { outputs: withShap(3, [5]) }), /'treeshap_output' .* to \[15\]/],
    targets: [forest('targets.json', 1, CLASS), /several targets/],
    old: [
      file('xgboost', 'xgboost.model', Buffer.from(`binf${'\xff'.repeat(200)}`, 'latin1')),
      /old binary format, install/,
    ],
    cut: [file('xgboost_json', 'xgboost.json', '{"learner": {'), /XGBoost cannot read .*xgboost.json/],
    short: [rewritten('binary.txt', (text) => text.split('Tree=7')[0]), /model.txt ends before its last tree/],
    text: [file('lightgbm', 'model.txt', 'hello'), /LightGBMError/],
  }
  const models = Object.fromEntries(Object.entries(cases).map(([name, [model]]) => [name, model]))
  const { log } = await open(t, models, { exitOnError: false })
  for (const [name, [, says]] of Object.entries(cases)) t.match(errorsOf(log, name), says, name)
})

t.test('what check finds without the libraries', async (t) => {
  const model = (parameters, spec = {}, name = 'checkpoint.tl') => ({
    config: config(parameters, spec),
    files: { [`1/${name}`]: '' },
  })
  const named = (name) => model({}, { backend: '', extra: `default_model_filename: "${name}"` }, name)
  const cases = {
    treelite: [model({}), 'warning', /needs 'treelite',/],
    lightgbm: [model({ model_type: 'lightgbm' }, {}, 'model.txt'), 'warning', /needs 'lightgbm',/],
    xgboost: [named('xgboost.json'), 'warning', /needs 'xgboost',/],
    json: [named('settings.json'), 'error', /names no backend/],
    txt: [named('vocabulary.txt'), 'error', /names no backend/],
    other_file: [model({ model_type: 'lightgbm' }), 'error', /holds no model.txt/],
    type: [model({ model_type: 'catboost' }), 'error', /'model_type' must be one of/],
    flag: [model({ predict_proba: 'maybe' }), 'error', /'predict_proba' must be true or false/],
    threshold: [model({ threshold: 'high' }), 'error', /'threshold' must be a number/],
    tuning: [model({ transfer_threshold: 2 }), 'warning', /'transfer_threshold' has no effect on a forest/],
    name: [model({}, { inputs: [tensor('X')] }), 'error', /must be named 'input__0'/],
    datatype: [model({}, { inputs: [tensor('input__0', 'FP64')] }), 'error', /must be TYPE_FP32/],
    no_tensors: [{ files: { '1/model.txt': '' } }, 'error', /must specify 'input' and 'output'/],
  }
  await checkFindings(t, cases)
})

t.test("the manual's recipe", NEEDS_FRAMEWORKS, async (t) => {
  const page = takeFrom('forests')
  const flowers = [
    [5.1, 3.5, 1.4, 0.2],
    [6.9, 3.1, 5.4, 2.1],
  ]
  const code = page('python', 'XGBClassifier')
  const { models, expected } = await runRecipe(t, code, `model.predict_proba(${JSON.stringify(flowers)})`)
  writeFileSync(join(models, 'iris/config.pbtxt'), page('protobuf'))
  const { outputs } = await (await open(t, models)).infer('iris', { input__0: matrix(flowers) })
  near(t, numbers(outputs.output__0), expected, 1e-6, 'probabilities')
})
