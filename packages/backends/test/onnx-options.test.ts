import { BACKENDS, findBackend } from '@consort/backends'
import { readConfig } from '@consort/config'
import t from 'tap'
import { parameters } from '../../runtime/test/python-support.ts'
import { sessionSettings } from '../dist/onnx/options.js'

const read = (text) =>
  readConfig({ model: 'm', file: 'config.pbtxt', text: `backend: "onnxruntime" ${text}` }, BACKENDS)

function accelerators(named, side = 'gpu') {
  const entries = (values) =>
    Object.entries(values).map(([key, value]) => `parameters { key: "${key}" value: "${value}" }`)
  const list = Object.entries(named).map(
    ([name, values]) => `${side}_execution_accelerator { name: "${name}" ${entries(values).join(' ')} }`,
  )
  return `optimization { execution_accelerators { ${list.join(' ')} } }`
}

t.test("Triton's names become those of the CUDA and TensorRT providers", async (t) => {
  const tensorrt = { precision_mode: 'fp16', max_workspace_size_bytes: 1024, trt_engine_cache_enable: 1 }
  const older = parameters({
    cudnn_conv_algo_search: 1,
    arena_extend_strategy: 1,
    gpu_mem_limit: '18446744073709551615',
  })
  const { draft, diagnostics } = read(
    older + accelerators({ tensorrt, cuda: { arena_extend_strategy: 'kNextPowerOfTwo' } }),
  )
  const settings = sessionSettings(draft.source.message)
  t.same(diagnostics, [])
  t.strictSame(settings.tensorrt, {
    trt_fp16_enable: '1',
    trt_max_workspace_size: '1024',
    trt_engine_cache_enable: '1',
  })
  t.strictSame(settings.cuda, {
    cudnn_conv_algo_search: 'HEURISTIC',
    arena_extend_strategy: 'kNextPowerOfTwo',
    gpu_mem_limit: '18446744073709551615',
  })
})

t.test('what is not passed on is named', async (t) => {
  for (const [text, severity, message] of [
    [
      accelerators({ cuda: { user_compute_stream: 1234 } }),
      'warning',
      /'user_compute_stream' of accelerator 'cuda' has no effect/,
    ],
    [accelerators({ openvino: {} }, 'cpu'), 'warning', /accelerator 'openvino' has no effect/],
    [accelerators({ tensorrt: { precision_mode: 'FP8' } }), 'error', /FP32, FP16 or INT8, not 'FP8'/],
    [
      parameters({ intra_op_threads_count: 2 }),
      'warning',
      /no effect on an ONNX model; did you mean 'intra_op_thread_count'/,
    ],
  ]) {
    const { draft, diagnostics } = read(text)
    t.match(diagnostics, [{ severity, message }])
    if (draft) t.same(sessionSettings(draft.source.message).cuda, {})
  }
})

t.test('a load call cannot have TensorRT load a library or write files', async (t) => {
  const draftWith = (values) => read(accelerators({ tensorrt: values })).draft
  const { reach } = findBackend('onnxruntime')
  const plugin = draftWith({ trt_extra_plugin_lib_paths: '/tmp/plugin.so' })
  t.match(reach(plugin, undefined), /trt_extra_plugin_lib_paths/)
  t.same([reach(plugin, plugin), reach(draftWith({ precision_mode: 'FP16' }), undefined)], [undefined, undefined])
})
