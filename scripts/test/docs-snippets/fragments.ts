// Configs that show a few fields. Each is checked inside the least config that it makes sense in.
import { readFileSync } from 'node:fs'
import { read } from '../../../packages/config/test/helpers.ts'
import { tensor } from '../../../packages/runtime/test/support.ts'
import { modelConfig } from '../../generate.ts'
import { fromRoot } from '../support.ts'
import { takeFrom } from './blocks.ts'

const model = (backend, inputs = [tensor('X')], outputs = [tensor('Y')]) =>
  modelConfig({ backend, maxBatchSize: 8, inputs, outputs })
const ONNX = model('onnxruntime')
const ENCODER = model(
  'onnxruntime',
  ['input_ids', 'attention_mask'].map((name) => tensor(name, 'INT64', [-1])),
  [tensor('last_hidden_state', 'FP32', [-1, 384])],
)
const ENSEMBLE = `ensemble {
  step { model_name: "step" input_map { key: "X" value: "X" } output_map { key: "Y" value: "Y" } }
}`

const FRAGMENTS = [
  ['cache', 'response_cache', ONNX],
  ['configuration', 'checksum', ONNX],
  ['devices', 'instance_group', ONNX],
  ['devices', 'execution_accelerators', ONNX],
  ['devices', 'merge_steps', ENSEMBLE],
  ['gpus', 'graphs', ONNX],
  ['flow-control', 'preferred_batch_size', ONNX],
  ['flow-control', 'max_padding', ENCODER],
  ['metrics', 'model_metrics', ONNX],
  ['python', 'max_concurrent_executions', model('python')],
  ['python', 'FORCE_CPU_ONLY_INPUT_TENSORS', model('python')],
  ['sequences', 'initial_state', ONNX],
]

const problemsOf = (text) => read(text).diagnostics

export async function checkFragments(t) {
  for (const [page, words, around] of FRAGMENTS) {
    t.same(problemsOf(`${around}\n${takeFrom(page)('protobuf', words)}`), [], `${page}: ${words}`)
  }

  const step = takeFrom('examples')('protobuf', 'relevance')
  const bare = (text) => text.replace(/#.*|model_version: -1|\s/g, '')
  t.same(problemsOf(`ensemble { ${step} }`), [])
  t.match(bare(readFileSync(fromRoot('models/.large/search/config.pbtxt'), 'utf8')), bare(step), 'search has this step')
}
