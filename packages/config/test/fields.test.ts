// Nothing in a config is ignored in silence: each field of the schema is used, or gets a warning or an error.
import { readFileSync } from 'node:fs'
import { compileEnsemble } from '@consort/config'
import { modelConfigSchema } from '@consort/protocol'
import t from 'tap'
import { sessionSettings } from '../../backends/dist/onnx/options.js'
import { toModelConfig } from '../dist/convert.js'
import { toDraft } from '../dist/draft.js'
import { firstResponseBuckets, tagLabels } from '../dist/metrics.js'
import { draftOf, read, signature, step, tensor } from './helpers.ts'

/** On Triton too, these only tell a client something through the config route. */
const DESCRIPTIVE = ['input.format', 'sequence_batching.state.initial_state.name']

/** These can only say what holds without them: zeros unless other data is named, the state's type, the one kind. */
const IMPLIED = [
  'batch_output.kind',
  'model_warmup.inputs.zero_data',
  'sequence_batching.state.initial_state.zero_data',
  'sequence_batching.state.initial_state.data_type',
]

const QUEUE = 'timeout_action: DELAY default_timeout_microseconds: 1 allow_timeout_override: true max_queue_size: 1'
const ROW = 'data_type: TYPE_FP32 dims: 4'
const MODEL = `backend: "javascript" max_batch_size: 2
  ${tensor('input', 'x', '4', 'reshape { shape: 4 }')} ${tensor('output', 'y', '4', 'reshape { shape: 4 }')}`
const control = (name, rest) => `control_input { name: "${name}" control { kind: CONTROL_SEQUENCE_${name} ${rest} } }`
const warmup = (data) => `model_warmup { inputs { key: "x" value { ${ROW} ${data} } } }`
/** Between them, these have every block whose fields are honoured. */
const SAMPLES = [
  `${MODEL} version_policy { latest { num_versions: 1 } } instance_group { }
    optimization { graph { } cuda { graphs: true graph_spec { batch_size: 1 } } execution_accelerators { gpu_execution_accelerator { } cpu_execution_accelerator { } } }
    parameters { key: "a" value { } } model_transaction_policy { }
    ${warmup('zero_data: true')} ${warmup('input_data_file: "a"')}
    dynamic_batching { priority_levels: 1 default_priority_level: 1 default_queue_policy { ${QUEUE} }
      priority_queue_policy { key: 1 value { ${QUEUE} } } }`,
  `${MODEL} version_policy { specific { versions: 1 } } sequence_batching { direct { }
    ${control('START', 'int32_false_true: [0, 1]')} ${control('CORRID', 'data_type: TYPE_UINT64')}
    state { input_name: "i" output_name: "o" ${ROW} initial_state { ${ROW} name: "n" zero_data: true } } }`,
  `backend: "onnxruntime" max_batch_size: 2 ${tensor('input', 'x', '-1', 'allow_ragged_batch: true')} ${tensor('output', 'y', '-1')}
    batch_input { kind: BATCH_ELEMENT_COUNT target_name: "n" data_type: TYPE_FP32 source_input: "x" }
    batch_output { kind: BATCH_SCATTER_WITH_INPUT_SHAPE target_name: "y" source_input: "x" } response_cache { }
    model_metrics { metric_control { metric_identifier { family: "nv_inference_first_response_histogram_ms" }
      histogram_options { buckets: 1 } } }`,
  `backend: "onnxruntime" max_batch_size: 2 ${tensor('input', 'x', '-1')} ${tensor('output', 'y', '-1')}
    dynamic_batching { pad { input: "x" value: 1 } trim { output: "y" like: "x" } max_padding: 0.5 }`,
  `backend: "javascript" ${tensor('output', 'y', '1')} input { name: "q" data_type: TYPE_STRING dims: 1 }
    input { name: "document" data_type: TYPE_STRING dims: 1 } openai { routes: "rerank" aliases: "a" probabilities: true
    input_map { key: "q" value: "query" } output_map { key: "y" value: "score" } }`,
  `${MODEL} sequence_batching { oldest { max_candidate_sequences: 1 } }`,
]
const ENSEMBLE = `platform: "ensemble" max_batch_size: 2 ${tensor('input', 'x')} ${tensor('output', 'y')}
  ensemble_scheduling { ${step('a', 'i=x', 'o=y')} }`

/** Each field that holds no others, with the text of a config that sets it. */
function leavesOf(type) {
  return type.fieldsArray.flatMap((field) => {
    const { name, resolvedType: inner, map, keyType } = field.resolve()
    const set = (value) => `${name}: ${map ? `{ key: ${keyType === 'string' ? '"k"' : 1} value: ${value} }` : value}`
    if (inner?.fieldsArray?.length > 0) {
      return leavesOf(inner).map(({ path, text }) => ({ path: `${name}.${path}`, text: set(`{ ${text} }`) }))
    }
    const plain = { string: '"a"', bool: 'true' }[field.type] ?? 1
    return { path: name, text: set(inner ? (inner.values ? Object.keys(inner.values).at(-1) : '{ }') : plain) }
  })
}

/** Notes in `paths` each field that is read. A copy reads them all, so what a copy reads does not count. */
function watch(value, type, paths, prefix = '') {
  let copied = new Set()
  return new Proxy(value, {
    ownKeys: (target) => ((copied = new Set(Object.keys(target))), Reflect.ownKeys(target)),
    get(target, name) {
      const field = Object.hasOwn(type.fields, name) && type.fields[name]
      if (!field) return target[name]
      const { resolvedType: inner, repeated, map } = field
      if (!inner?.fieldsArray?.length || target[name] === undefined) {
        if (!copied.delete(name)) paths.add(prefix + name)
        return target[name]
      }
      const wrap = (item) => watch(item, inner, paths, `${prefix}${name}.`)
      if (map) return Object.fromEntries(Object.entries(target[name]).map(([key, item]) => [key, wrap(item)]))
      return repeated ? target[name].map(wrap) : wrap(target[name])
    },
  })
}

/** The fields that go into what the scheduler and the backends are given. Merely being checked is not enough. */
function usedFields() {
  const paths = new Set()
  const watched = (draft) => ({ ...draft.source, message: watch(draft.source.message, modelConfigSchema(), paths) })
  for (const text of SAMPLES) {
    const draft = draftOf(text)
    toDraft(watched(draft))
    sessionSettings(watched(draft).message)
    const config = toModelConfig(watched(draft).message, [])
    tagLabels(config)
    firstResponseBuckets(config)
  }
  // The oldest strategy is copied into a dynamic batcher, and read as one.
  for (const { name } of modelConfigSchema().root.lookupType('StrategyOldest').fieldsArray) {
    if (paths.has(`dynamic_batching.${name}`)) paths.add(`sequence_batching.oldest.${name}`)
  }
  const draft = draftOf(ENSEMBLE)
  compileEnsemble({ source: watched(draft) }, () => ({ found: true, signature: signature({ i: {} }, { o: {} }) }))
  return paths
}

const LEAVES = leavesOf(modelConfigSchema())
// A runtime is judged by its backend.
const told = ({ path, text }, severity, pattern) =>
  read(`max_batch_size: 2 ${text} ${path === 'runtime' ? 'backend: "python"' : ''}`).diagnostics.some(
    (found) => found.severity === severity && pattern.test(found.message),
  )
const refused = LEAVES.filter((leaf) => told(leaf, 'error', /is not supported/)).map(({ path }) => path)
const ignored = LEAVES.filter((leaf) => told(leaf, 'warning', /has no effect in Consort/)).map(({ path }) => path)

t.test('each field is in exactly one class', async (t) => {
  const classes = [[...usedFields()], DESCRIPTIVE, IMPLIED, ignored, refused]
  const misfits = LEAVES.filter(({ path }) => classes.filter((paths) => paths.includes(path)).length !== 1)
  t.same(
    misfits.map(({ path }) => path),
    [],
  )
})

t.test('the manual lists what is refused and what is ignored', async (t) => {
  const paragraphs = readFileSync('docs/configuration.md', 'utf8').split('\n\n')
  for (const [paths, words] of [
    [refused, 'setting one is an error'],
    [ignored, 'ignored with a warning'],
  ]) {
    const listed = paragraphs.find((text) => text.includes(words)).match(/(?<=`)\w+(?=`)/g)
    t.same(
      paths.filter((path) => !path.split('.').some((name) => listed.includes(name))),
      [],
      words,
    )
    t.same(
      listed.filter((name) => !paths.some((path) => path.split('.').includes(name))),
      [],
      words,
    )
  }
})
