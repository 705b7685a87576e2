// Valid configs that between them use most of the schema, and the models that their steps name.

const tensor = (side: string, name: string, type = 'FP32', dims = '4', rest = '') =>
  `${side} { name: "${name}" data_type: TYPE_${type} dims: [${dims}] ${rest} }`
const entry = (map: string, key: string, value: string) => `${map} { key: "${key}" value: "${value}" }`
const step = (model: string, from: string, to: string, rest = '') =>
  `step { model_name: "${model}" ${entry('input_map', 'x', from)} ${entry('output_map', 'y', to)} ${rest} }`
const parameter = (key: string, value: string) => `parameters { key: "${key}" value { string_value: "${value}" } }`

const X_TO_Y = `${tensor('input', 'x')} ${tensor('output', 'y')}`
const SCRIPT = 'backend: "javascript" max_batch_size: 8'

export const STEP_MODELS: Readonly<Record<string, string>> = {
  plain: `${SCRIPT} ${X_TO_Y} dynamic_batching { preferred_batch_size: [2, 4] priority_levels: 2 default_priority_level: 1
    default_queue_policy { max_queue_size: 4 timeout_action: DELAY } } response_cache { enable: true }`,
  flag: `${SCRIPT} ${tensor('input', 'x')} ${tensor('output', 'y', 'BOOL', '1')} version_policy { latest { num_versions: 2 } }`,
  many: `${SCRIPT} ${tensor('input', 'x')} ${tensor('output', 'y', 'FP32', '-1, 4')} instance_group { count: 2 kind: KIND_CPU }`,
  stream: `backend: "python" max_batch_size: 8 ${X_TO_Y} model_transaction_policy { decoupled: true }`,
  whole: `backend: "javascript" ${tensor('input', 'x', 'FP32', '2, 2', 'reshape { shape: [4] }')} ${tensor('output', 'y')}
    model_warmup { name: "w" count: 2 batch_size: 1 inputs { key: "x" value { data_type: TYPE_FP32 dims: [2, 2] zero_data: true } } }`,
  stateful: `${SCRIPT} ${X_TO_Y} sequence_batching { oldest { max_candidate_sequences: 2 }
    control_input { name: "s" control { kind: CONTROL_SEQUENCE_START int32_false_true: [0, 1] } }
    state { input_name: "a" output_name: "b" data_type: TYPE_FP32 dims: [-1]
      initial_state { name: "i" data_type: TYPE_FP32 dims: [4] zero_data: true } } }`,
}

export const CONFIGS = [
  ...Object.values(STEP_MODELS),
  `backend: "onnxruntime" max_batch_size: 4 dynamic_batching { max_padding: 0.5 pad { input: "x" value: -1 } trim { output: "y" like: "x" } }`,
  `backend: "onnxruntime" max_batch_size: 4 ${tensor('input', 'x', 'FP32', '-1')} ${tensor('output', 'y', 'FP32', '-1')}
    model_metrics { metric_control { metric_identifier { family: "nv_inference_first_response_histogram_ms" } histogram_options { buckets: [1, 2] } } }`,
  `${SCRIPT} ${tensor('input', 'x', 'FP32', '-1', 'allow_ragged_batch: true')} ${tensor('output', 'y')} dynamic_batching { }`,
  `backend: "top_k" ${parameter('k', '2')} ${parameter('softmax', 'true')}`,
  `backend: "image" ${parameter('width', '8')} ${parameter('height', '8')} ${parameter('mean', '0.5, 0.5, 0.5')}`,
  `platform: "ensemble" max_batch_size: 4 ${X_TO_Y} ensemble_scheduling { max_inflight_requests: 2
    ${step('plain', 'x', 't', 'model_version: 1')} ${step('stateful', 't', 'u')} ${step('stream', 'u', 'y')} }`,
  `ensemble { ${step('flag', 'x', 'f')} ${step('plain', 'x', 't', `when: "f" ${entry('otherwise', 'y', 'x')}`)}
    ${step('plain', 't', 'y', 'when: "f"')} ${step('plain', 'x', 'y', 'unless: "f"')} }`,
  `ensemble { ${step('many', 'x', 't')} ${step('plain', 't', 'y', 'for_each: ["t"]')} }`,
]
