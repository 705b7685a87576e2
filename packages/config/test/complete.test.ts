import t from 'tap'
import { complete, expectDiagnostics, tensor } from './helpers.ts'

const IO = `${tensor('input', 'x')} ${tensor('output', 'y')}`

/** A file with input `x` and output `y` of these shapes. */
function onnx(x, y, { datatype = 'FP32', more = [], ...facts } = {}) {
  const file = {
    inputs: [{ name: 'x', datatype, shape: x }, ...more],
    outputs: [{ name: 'y', datatype: 'FP32', shape: y }],
  }
  return { backend: 'onnxruntime', modelFilename: 'model.onnx', file, ...facts }
}

function summary({ maxBatchSize, inputs, outputs, batching }) {
  const shapes = [...inputs, ...outputs].map(({ dims, reshape }) => `[${dims}]${reshape ? `as[${reshape}]` : ''}`)
  return [maxBatchSize, ...shapes, batching ? `prefers ${batching.preferredSizes}` : 'unbatched'].join(' ')
}

t.test('an ONNX file completes its config', async (t) => {
  for (const [text, facts, expected] of [
    [undefined, onnx([-1, 4], [-1, -1]), '4 [4] [-1] prefers 4'],
    ['max_batch_size: 0', onnx([-1, 4], [-1]), '4 [4] [1]as[] prefers 4'],
    ['max_batch_size: 16', onnx([-1, 4], [-1, 4]), '16 [4] [4] prefers 16'],
    ['max_batch_size: 1', onnx([-1, 4], [-1, 4]), '1 [4] [4] unbatched'],
    ['dynamic_batching { preferred_batch_size: [3, 2] }', onnx([-1, 4], [-1, 4]), '4 [4] [4] prefers 2,3'],
    ['', onnx([-1, 4], [-1, 4], { defaultMaxBatchSize: 0 }), '0 [-1,4] [-1,4] unbatched'],
    ['', onnx([-1, 4], [1, 4]), '0 [-1,4] [1,4] unbatched'],
    ['', onnx([], [-1]), '0 [1] [-1] unbatched'],
    [tensor('input', 'x', '7'), onnx([-1, -1], [-1, 4]), '4 [7] [4] prefers 4'],
    [tensor('input', 'x', '-1, 7'), onnx([-1, -1], [-1, 4]), '0 [-1,7] [-1,4] unbatched'],
    // With an input and an output, nothing is filled in.
    [IO, onnx([-1], [-1]), '0 [4] [4] unbatched'],
    [`max_batch_size: 8 ${IO}`, onnx([-1, 4], [-1, 4]), '8 [4] [4] unbatched'],
    [`max_batch_size: 8 ${IO}`, onnx([], undefined), '8 [4] [4] unbatched'],
    [`${tensor('input', 'x')} ${tensor('output', 'y', '-1')}`, onnx([4], [4]), '0 [4] [-1] unbatched'],
    [IO.replace('}', 'reshape { shape: [2, 2] } }'), onnx([2, 2], [4]), '0 [4]as[2,2] [4] unbatched'],
  ]) {
    const { config, diagnostics } = complete(text, facts)
    t.strictSame([config && summary(config), diagnostics], [expected, []], expected)
  }
  t.equal(complete('', onnx([1], [1], { datatype: 'BYTES' })).config.json.input[0].data_type, 'TYPE_STRING')
})

t.test('a config that cannot be completed, or that its file contradicts', async (t) => {
  const z = { name: 'z', datatype: 'FP32', shape: [4] }
  for (const [text, facts, says] of [
    ['', {}, "must specify 'input' and 'output', since a javascript model"],
    [tensor('input', 'x'), onnx([4], [4], { autoComplete: false }), "'output', since auto-completion is off"],
    ['max_batch_size: 2', onnx(undefined, [-1, 4]), "gives no shape for input 'x'"],
    ['max_batch_size: 2', onnx([1, 4], [1, 4]), "cannot batch: its input 'x' has shape [1,4]"],
    [`max_batch_size: 2 ${IO}`, onnx([-1, 4], [1, 4]), "cannot batch: its output 'y' has shape [1,4]"],
    ['dynamic_batching { preferred_batch_size: 8 }', onnx([-1, 4], [-1, 4]), 'which is 4, but has 8'],
    ['model_warmup { }', onnx([4], [4]), "lacks the required input 'x'"],
    [IO, onnx([4], [4], { datatype: 'INT64' }), 'is declared TYPE_FP32, but the model file has TYPE_INT64'],
    [IO, onnx([4], [4], { more: [z] }), "declares 1 inputs, model provides 2: add 'z'"],
    [IO.replace('"x"', '"w"'), onnx([4], [4]), "input 'w' is not in the model file, whose inputs are 'x'"],
    [IO.replace('"y"', '"w"'), onnx([4], [4]), "output 'w' is not in the model file"],
    [IO, onnx([4], [5]), "output 'y' is declared [4], but the model file has [5]"],
    [IO.replace('[4]', '[-1]'), onnx([4], [4]), "input 'x' is declared [-1], but the model file has [4]"],
    [`max_batch_size: 2 ${IO}`, onnx([-1], [-1, 4]), '[-1,4] with its batch axis, but the model file has [-1]'],
  ]) {
    const { config, diagnostics } = complete(text, facts)
    expectDiagnostics(t, says, diagnostics, [{ says }])
    t.equal(config, undefined)
  }
})

t.test('batching and warm-up', async (t) => {
  const { config } = complete(`${IO} max_batch_size: 8 ${tensor('input', 'z', '-1', 'optional: true')}
    dynamic_batching {
      preferred_batch_size: [8, 2, 8] max_queue_delay_microseconds: 50 priority_levels: 3 default_priority_level: 2
      default_queue_policy { max_queue_size: 5 }
      priority_queue_policy {
        key: 1 value { timeout_action: DELAY default_timeout_microseconds: 9 allow_timeout_override: true }
      }
    }
    model_warmup [
      { inputs { key: "x" value { data_type: TYPE_FP32 dims: 4 zero_data: true } } },
      { name: "w" batch_size: 8 count: 2
        inputs { key: "x" value { data_type: TYPE_FP32 dims: 4 random_data: true } }
        inputs { key: "z" value { data_type: TYPE_FP32 dims: 3 input_data_file: "a/z" } } }
    ]`)
  t.strictSame(config.batching, {
    preferredSizes: [2, 8],
    maxQueueDelayUs: 50,
    preserveOrdering: false,
    priorityLevels: 3,
    defaultPriority: 2,
    defaultQueue: { maxQueueSize: 5, defaultTimeoutUs: 0, allowTimeoutOverride: false, timeoutAction: 'REJECT' },
    queueByPriority: new Map([
      [1, { maxQueueSize: 0, defaultTimeoutUs: 9, allowTimeoutOverride: true, timeoutAction: 'DELAY' }],
    ]),
  })
  const x = { name: 'x', datatype: 'FP32', dims: [4] }
  const z = { name: 'z', datatype: 'FP32', dims: [3], data: { file: 'a/z' } }
  t.strictSame(config.warmup, [
    { name: '#1', batchSize: 1, count: 1, inputs: [{ ...x, data: 'zero' }] },
    { name: 'w', batchSize: 8, count: 2, inputs: [{ ...x, data: 'random' }, z] },
  ])

  const { batching } = complete(`${IO} dynamic_batching { default_queue_policy { max_queue_size: 2 } }`).config
  t.strictSame([batching.preferredSizes, batching.defaultQueue.maxQueueSize], [[1], 2], 'a queue with no batch axis')
})

t.test('the reported config', async (t) => {
  const text = `parameters { key: "k" value { string_value: "v" } } instance_group { host_policy: "p" }
    dynamic_batching { max_queue_delay_microseconds: 18446744073709551615 }`
  const placedGroups = [{ name: 'm_0', kind: 'CPU', count: 2, gpus: [], passive: false }]
  const { config } = complete(text, onnx([-1, 4], [-1], { placedGroups }))
  const plain = { data_type: 'TYPE_FP32', is_shape_tensor: false, is_non_linear_format_io: false }
  t.strictSame(config.json, {
    name: 'm',
    platform: 'onnxruntime_onnx',
    backend: 'onnxruntime',
    runtime: '',
    version_policy: { latest: { num_versions: 1 } },
    max_batch_size: 4,
    input: [{ ...plain, name: 'x', dims: [4], format: 'FORMAT_NONE', allow_ragged_batch: false, optional: false }],
    output: [{ ...plain, name: 'y', dims: [1], reshape: { shape: [] }, label_filename: '' }],
    batch_input: [],
    batch_output: [],
    optimization: {
      priority: 'PRIORITY_DEFAULT',
      input_pinned_memory: { enable: true },
      output_pinned_memory: { enable: true },
      gather_kernel_buffer_threshold: 0,
      eager_batching: false,
    },
    dynamic_batching: {
      preferred_batch_size: [4],
      max_queue_delay_microseconds: 18446744073709551615n,
      preserve_ordering: false,
      priority_levels: 0,
      default_priority_level: 0,
      priority_queue_policy: {},
    },
    instance_group: [{ ...placedGroups[0], kind: 'KIND_CPU', secondary_devices: [], profile: [], host_policy: 'p' }],
    default_model_filename: 'model.onnx',
    cc_model_filenames: {},
    metric_tags: {},
    parameters: { k: { string_value: 'v' } },
    model_warmup: [],
  })
  const script = complete(IO).config
  t.strictSame([config.platform, script.platform, script.json.platform], ['onnxruntime_onnx', 'javascript', ''])
})
