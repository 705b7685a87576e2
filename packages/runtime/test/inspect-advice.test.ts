import { inspect } from '@consort/runtime'
import t from 'tap'
import { addGraph, ensemble, javascript, onnx, pipe, python, repository, step, tensor } from './support.ts'

const CODE = 'class TritonPythonModel: ...'
const batcher = (fields = '') => `dynamic_batching { ${fields} }`
const queue = (size, fields = '') => batcher(`${fields} default_queue_policy { max_queue_size: ${size} }`)
const py = (extra, spec = {}) => python(CODE, { extra, ...spec })
const kept = ({ config }) => ({ config, files: { '1/.gitkeep': '' } })
const limited = (limit, steps, spec = {}) => kept(ensemble(steps, { maxInflightRequests: limit, ...spec }))
const edited = (model, from, to) => ({ ...model, config: model.config.replace(from, to) })
const joining = (second) => ({ model: 'join', inputs: { X: 'item', Z: second }, outputs: { Y: 'Y' } })
const oldest = (count) => `sequence_batching { oldest { max_candidate_sequences: ${count} preferred_batch_size: 4 } }`
const slices = { inputs: [tensor('X', 'FP32', [-1, 1])], outputs: [tensor('Y', 'FP32', [-1, 1])] }
const short =
  'ensemble { step { model_name: "fours" input_map { key: "X" value: "X" } output_map { key: "Y" value: "Y" } } }'

/** Each model with the warnings that it gets, and the start of the line that the first points to. */
const CASES = {
  fours: [py(batcher('preferred_batch_size: [4, 8]'))],
  producer: [py('', { decoupled: true })],
  join: [py(batcher(), { inputs: [tensor('X'), tensor('Z')] })],
  flag: [py(batcher(), { outputs: [tensor('Y', 'BOOL')] })],
  single: [py('', { maxBatchSize: 1 })],
  unbatched: [py(''), 'no-batcher', 'max_batch_size'],
  unbatched_onnx: [onnx(addGraph()), 'no-batcher', 'max_batch_size'],
  waits: [py('parameters { key: "max_concurrent_executions" value { string_value: "4" } }')],
  script: [javascript('export function execute() {}'), 'triton-backend', 'backend'],
  batch_script: [javascript('export function executeBatch() {}'), 'triton-backend no-batcher', 'backend'],
  built_in: [{ config: 'backend: "pool"' }, 'triton-backend', 'backend'],

  short_queue: [py(queue(7)), 'batch-cannot-fill', 'max_queue_size'],
  queue_of_4: [py(queue(4, 'preferred_batch_size: 4'))],
  few_candidates: [py(oldest(3)), 'batch-cannot-fill', 'max_candidate_sequences'],
  candidates: [py(oldest(4))],
  tight: [limited(3, pipe('fours')), 'batch-cannot-fill', 'max_inflight_requests'],
  roomy: [limited(4, pipe('fours'))],
  tight_above: [limited(3, pipe('roomy')), 'batch-cannot-fill', 'max_inflight_requests'],
  twice: [limited(2, pipe('fours', 'fours'))],
  sliced: [limited(1, [step('fours', 'X', 'Y', { forEach: ['X'] })], slices), 'triton-field', 'for_each'],

  flood: [limited(0, pipe('producer', 'fours', 'fours')), 'unbounded-stream', 'model_name: "fours"'],
  paced: [limited(4, pipe('producer', 'queue_of_4'))],
  stream_out: [limited(0, pipe('fours', 'producer'))],
  overflow: [limited(5, pipe('producer', 'queue_of_4')), 'stream-overflows-queue', 'model_name: "queue_of_4"'],
  no_limit: [limited(0, pipe('producer', 'queue_of_4')), 'stream-overflows-queue', 'model_name: "queue_of_4"'],

  short_form: [kept({ config: short }), 'triton-short-form', 'ensemble {'],
  inferred: [
    kept({
      config: `platform: "ensemble" ${short.replace('ensemble {', 'ensemble_scheduling {').replace('model_name', 'model_version: -1 model_name')}`,
    }),
    'triton-short-form',
    'ensemble_scheduling {',
  ],
  no_folder: [ensemble(pipe('fours')), 'triton-layout', 'platform'],
  other_name: [
    { files: { 'ensemble_config.pbtxt': ensemble(pipe('fours')).config, '1/.gitkeep': '' } },
    'triton-layout',
  ],
  no_version: [edited(limited(0, pipe('fours')), 'model_version: -1', ''), 'triton-step-version', 'model_name'],
  split: [limited(0, pipe('single')), 'triton-batch-size', 'model_name'],
  condition: [
    limited(0, [step('flag', 'X', 'c'), step('fours', 'X', 'Y', { when: 'c', otherwise: { Y: 'X' } })]),
    'triton-field',
    'when',
  ],
  free: [py(batcher(), slices), 'unequal-shapes', 'dynamic_batching'],
  free_onnx: [{ files: { '1/model.onnx': addGraph(1, [-1, -1]) } }, 'unequal-shapes'],
  ragged: [edited(py(batcher(), slices), 'name: "X"', 'name: "X" allow_ragged_batch: true')],
  padded: [py(batcher('pad { input: "X" }'), slices), 'triton-field', 'pad'],
  repeats: [limited(8, [step('producer', 'X', 'item'), joining('X')]), 'triton-stream-join', '"Z"'],
  pairs: [limited(8, [step('producer', 'X', 'item'), joining('item')])],
  one_shot: [
    limited(0, [step('producer', 'X', 'Y'), step('fours', 'X', 'Z')], { outputs: [tensor('Y'), tensor('Z')] }),
    'triton-stream-join',
    '{ name: "Z"',
  ],
  loose_output: [
    onnx(addGraph(), { outputs: [tensor('Y', 'FP32', [-1])], extra: batcher() }),
    'triton-output-shape',
    'dims',
  ],
  exact_output: [onnx(addGraph(), { extra: batcher() })],
  versions: [
    {
      config: 'version_policy { all {} }',
      files: { '1/model.onnx': addGraph(), '2/model.onnx': addGraph(1, [-1, 2]) },
    },
  ],
  pinned: [
    limited(0, [step('versions', 'X', 'Y', { version: 1 })], { maxBatchSize: 4 }),
    'triton-step-version',
    'model_version',
  ],
  slashes: [py(`${batcher()} // é,]`), 'triton-syntax', '//'],
  comma: [py(batcher('preferred_batch_size: [4, # or 8\n]')), 'triton-syntax', ', #'],
  quoted: [py(`${batcher()} parameters { key: "url" value { string_value: "s3://é,]" } } # é // ,]`)],
}

const repo = repository(t, Object.fromEntries(Object.entries(CASES).map(([name, [model]]) => [name, model])))
const { models } = await inspect({ modelRepository: repo })

for (const [name, [, codes = '', place]] of Object.entries(CASES)) {
  const { findings, text } = models.get(name)
  t.equal(findings.map(({ code, message }) => code ?? message).join(' '), codes, name)
  for (const { fix } of findings) t.ok(fix, `${name} has a fix`)
  if (!place) continue
  const { line, column } = findings[0]
  t.equal(text.split('\n')[line - 1].slice(column - 1, column - 1 + place.length), place, `the place in ${name}`)
}

t.test('the fix for free sizes is a config that gets no such warning', async (t) => {
  const [config] = /dynamic_batching {.*}/.exec(models.get('free_onnx').findings[0].fix)
  const fixed = await inspect({ modelRepository: repository(t, { fixed: { ...CASES.free_onnx[0], config } }) })
  t.strictSame(
    fixed.models.get('fixed').findings.map(({ code }) => code),
    ['triton-field'],
  )
})
