// The models that every section shares. Each Python one costs both servers a process, while an ensemble costs nothing.
import { readFileSync } from 'node:fs'
import { optional, port, step } from './configs.ts'
import { DATATYPES } from './tensors.ts'

const LABELS = { 'labels.txt': 'ant\nbee\ncat\n' }
const CONTROLS = `
  max_sequence_idle_microseconds: 600000000
  control_input { name: "START" control { kind: CONTROL_SEQUENCE_START int32_false_true: [0, 1] } }
  control_input { name: "END" control { kind: CONTROL_SEQUENCE_END fp32_false_true: [0, 1] } }
  control_input { name: "READY" control { kind: CONTROL_SEQUENCE_READY bool_false_true: [false, true] } }`

const mix = (maxBatch, dims, more = {}) => ({
  does: 'mix',
  maxBatch,
  inputs: [port('A', 'FP32', dims), optional('B', 'FP32', dims)],
  outputs: [port('X', 'FP32', dims, more.files ? 'label_filename: "labels.txt"' : ''), port('Y', 'FP32', dims)],
  ...more,
})

const total = (more) => ({
  does: 'total',
  maxBatch: 8,
  inputs: [port('A')],
  outputs: [port('X'), port('CONTROLS', 'BYTES', [1])],
  extra: `sequence_batching { ${CONTROLS} ${more} }`,
})

/** An ensemble from A to X, in which each model's X is the next one's A. */
export const chain = (...models) => ({
  maxBatch: 8,
  inputs: [port('A')],
  outputs: [port('X')],
  steps: models.map((model, at) =>
    step(model, { A: at === 0 ? 'A' : `t${at}` }, { X: at === models.length - 1 ? 'X' : `t${at + 1}` }),
  ),
})

const A_TO_X = { maxBatch: 8, inputs: [port('A')], outputs: [port('X')] }
const PROBE = { ...A_TO_X, outputs: [port('X'), port('SEEN', 'BYTES', [1])] }
const COUNT = { maxBatch: 0, inputs: [port('N', 'INT32', [1])], outputs: [port('X')] }

export const MODELS = {
  mix: mix(8, [4], { versions: [1, 2], files: LABELS, extra: 'version_policy { all {} }' }),
  batched: mix(8, [4], { extra: 'dynamic_batching {}' }),
  cached: mix(8, [4], { extra: 'response_cache { enable: true }' }),
  rows: mix(0, [-1, 4]),
  row: mix(0, [4]),
  spread: { ...A_TO_X, does: 'spread', outputs: DATATYPES.map((type) => port(type, type)) },
  gather: { ...A_TO_X, does: 'gather', inputs: DATATYPES.map((type) => optional(type, type)) },
  copy: {
    does: 'copy',
    maxBatch: 0,
    inputs: DATATYPES.map((type) => optional(type, type, [-1])),
    outputs: DATATYPES.map((type) => port(`${type}_OUT`, type, [-1])),
  },
  probe: { ...PROBE, does: 'probe' },
  call: { ...A_TO_X, does: 'call' },
  api: {
    does: 'api',
    maxBatch: 0,
    inputs: [port('CASE', 'BYTES', [1])],
    outputs: [port('RESULT', 'BYTES', [1])],
    files: { '1/model.py': readFileSync(new URL('api_probe.py', import.meta.url), 'utf8') },
  },
  count: { ...COUNT, does: 'count', extra: 'model_transaction_policy { decoupled: true }' },
  direct: total('control_input { name: "ID" control { kind: CONTROL_SEQUENCE_CORRID data_type: TYPE_UINT64 } }'),
  oldest: total('oldest { max_candidate_sequences: 8 }'),

  pipeline: chain('mix', 'batched', 'rows'),
  probed: {
    ...PROBE,
    steps: [step('mix', { A: 'A' }, { X: 't' }), step('probe', { A: 't' }, { X: 'X', SEEN: 'SEEN' })],
  },
  cached_pipeline: { ...chain('mix', 'rows'), extra: 'response_cache { enable: true }' },
  nested: chain('pipeline'),
  labelled: chain('batched', 'mix'),
  after_probe: chain('probe', 'mix'),
  running: chain('mix', 'direct'),
  counted: { ...COUNT, steps: [step('count', { N: 'N' }, { X: 'item' }), step('row', { A: 'item' }, { X: 'X' })] },
  /** The output X is also what Y is made from. */
  tapped: {
    ...A_TO_X,
    outputs: [port('X'), port('Y')],
    steps: [step('mix', { A: 'A' }, { X: 'X' }), step('mix', { A: 'X' }, { Y: 'Y' })],
  },
  /** Its optional input is one that its step needs. */
  needy: { ...A_TO_X, inputs: [optional('A'), port('B')], steps: [step('mix', { A: 'A', B: 'B' }, { X: 'X' })] },
  reshaped: {
    maxBatch: 8,
    inputs: [port('A', 'FP32', [2, 2], 'reshape { shape: [4] }')],
    outputs: [port('X', 'FP32', [4, 1], 'reshape { shape: [4] }')],
    steps: [step('mix', { A: 'A' }, { X: 'X' })],
  },
}
