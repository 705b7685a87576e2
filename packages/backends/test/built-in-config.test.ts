import { BACKENDS } from '@consort/backends'
import { completeModel, configTextOf, Parameters, readConfig } from '@consort/config'
import t from 'tap'
import { defineImage } from '../src/image/settings.ts'

const read = (text) => readConfig({ model: 'm', file: 'config.pbtxt', text }, BACKENDS)
const set = (key, value) => `parameters { key: "${key}" value { string_value: "${value}" } }`

function complete(text) {
  const { draft, diagnostics } = read(text)
  if (!draft) throw new Error(diagnostics[0].message)
  const facts = { modelFilename: '', autoComplete: false, placedGroups: [] }
  return completeModel(draft, { ...facts, defaultMaxBatchSize: 4 }).config
}

function signature({ maxBatchSize, inputs, outputs }) {
  const describe = ({ name, datatype, dims, optional }) => `${name}${optional ? '?' : ''} ${datatype}[${dims}]`
  return `${maxBatchSize}: ${inputs.map(describe).join(' ')} > ${outputs.map(describe).join(' ')}`
}

t.test('tensors are completed, and the reported config means the same when it is loaded as JSON', async (t) => {
  for (const [text, expected] of [
    [
      'backend: "tokenizer"',
      '32: text BYTES[1] text_pair? BYTES[1] > input_ids INT64[-1] attention_mask INT64[-1] token_type_ids INT64[-1]',
    ],
    [
      'backend: "tokenizer" max_batch_size: 0 input { name: "text" dims: [-1, 1] } output { name: "input_ids" data_type: TYPE_INT32 }',
      '0: text BYTES[-1,1] > input_ids INT32[-1,-1]',
    ],
    [`backend: "tokenizer" ${set('mode', 'decode')}`, '32: ids INT64[-1] previous_ids? INT64[-1] > text BYTES[1]'],
    [`backend: "image" ${set('width', 64)} ${set('layout', 'hwc')}`, '8: file BYTES[1] > pixels FP32[224,64,3]'],
    ['backend: "image" input { name: "boxes" }', '8: boxes FP32[-1,4] file BYTES[1] > pixels FP32[-1,3,224,224]'],
    [
      'backend: "pool" input { name: "token_vectors" dims: [-1, 8] }',
      '32: token_vectors FP32[-1,8] > embedding FP32[8]',
    ],
    [
      'backend: "top_k" input { name: "scores" dims: [3] }',
      '32: scores FP32[3] > top_scores FP32[3] top_indices INT64[3]',
    ],
    [
      'backend: "top_k" input [{ name: "scores" dims: [-1, 1] }, { name: "candidates" data_type: TYPE_FP32 dims: [-1, 4] }] output { name: "top_candidates" }',
      '32: scores FP32[-1,1] candidates FP32[-1,4] > top_candidates FP32[-1,4]',
    ],
  ]) {
    const config = complete(text)
    t.equal(signature(config), expected)
    t.equal(signature(complete(configTextOf(JSON.stringify(config.json)))), expected)
  }
})

t.test('each mistake is one error, on its line', async (t) => {
  for (const [backend, line, message] of [
    ['tokenizer', set('max_lenght', 8), /has no parameter 'max_lenght'; did you mean 'max_length'/],
    ['tokenizer', `${set('mode', 'decode')} ${set('max_length', 8)}`, /in mode 'decode' has no parameter/],
    ['tokenizer', set('truncation', 'yes'), /must be one of 'longest_first', .*, not 'yes'/],
    ['tokenizer', 'input { name: "ids" }', /takes the parameter 'mode' to be 'decode'/],
    ['tokenizer', 'output { name: "input_id" }', /did you mean 'input_ids'/],
    ['tokenizer', 'output { name: "input_ids" data_type: TYPE_INT8 }', /must be TYPE_INT64 or TYPE_INT32/],
    ['tokenizer', 'input { name: "text" optional: true }', /cannot be optional/],
    ['pool', set('colour', 1), /it has 'mode', 'normalize'/],
    ['pool', set('normalize', 'maybe'), /must be true or false/],
    ['pool', 'input { name: "token_vectors" dims: [384] }', /is declared \[384\], but backend 'pool' has \[-1,-1\]/],
    ['pool', 'model_transaction_policy { decoupled: true }', /cannot be decoupled/],
    ['pool', 'sequence_batching {}', /keeps no state/],
    ['pool', 'default_model_filename: "a"', /has no model file/],
    ['top_k', set('k', 0), /a whole number from 1 to/],
    ['top_k', set('labels', '../labels.txt'), /a file inside the model's folder/],
    ['top_k', 'output { name: "top_labels" }', /takes the parameter 'labels'/],
    ['image', set('mean', '1, 2'), /a number, or 3 of them between commas/],
    ['image', set('mean', '1,,2'), /a number, or 3/],
    ['image', set('std', '0'), /above 0/],
    ['image', set('scale', '1/0'), /above 0/],
    ['image', set('max_boxes', 3), /add input \{ name: "boxes" \}/],
    ['image', `${set('mean', 1)} output { name: "pixels" data_type: TYPE_UINT8 }`, /cannot apply/],
    ['image', 'output { name: "pixels" dims: [3, 64, 64] }', /has \[3,224,224\]/],
  ]) {
    const { draft, diagnostics } = read(`backend: "${backend}"\n${line}`)
    t.match([draft, diagnostics.length, diagnostics[0]], [undefined, 1, { severity: 'error', line: 2, message }], line)
  }
})

t.test('numbers may be fractions, lists in brackets, or one for all channels', async (t) => {
  const { draft } = read(`backend: "image" ${set('scale', '2/255')} ${set('mean', '[1, -.5, 1e2]')} ${set('std', 3)}`)
  t.has(defineImage(new Parameters(draft.source.message.parameters), () => undefined).settings, {
    scale: 2 / 255,
    mean: [1, -0.5, 100],
    std: [3, 3, 3],
  })
})
