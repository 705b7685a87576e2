// Triton's parameters and accelerators for an ONNX model, as ONNX Runtime's options.
import { Parameters, type ConfigMessage, type Report } from '@consort/config'

export type ProviderOptions = Readonly<Record<string, string>>

export interface SessionSettings {
  /** With neither above 0, a sequential session uses the threads that its host's models share. */
  readonly intraOpThreads: number
  readonly interOpThreads: number
  readonly isParallel: boolean
  readonly usesArena: boolean
  readonly usesPattern: boolean | undefined
  /** Triton's `optimization.graph.level`. */
  readonly graphLevel: number
  readonly allocatesWeightsApart: boolean | undefined
  /** The devices whose arenas are shrunk after each run, such as 'cpu:0;gpu:0'. */
  readonly shrinks: string
  /** Set if it asks for CUDA graphs: the batch sizes that it names for them. */
  readonly graphSizes: readonly number[] | undefined
  readonly cuda: ProviderOptions
  readonly tensorrt: ProviderOptions | undefined
}

const MAX_THREADS = 1024
const ACCELERATORS = ['optimization', 'execution_accelerators']
/** The server chooses the device and the stream, and `optimization.cuda` asks for graphs. The others take an address. */
const NOT_PASSED_ON = /^(device_id|(has_)?user_compute_stream|gpu_external_\w+|\w*cuda_graph\w*|\w+_bytestream\w*)$/
const TENSORRT_NAMES = new Map([
  ['max_workspace_size_bytes', 'trt_max_workspace_size'],
  ['int8_calibration_table_name', 'trt_int8_calibration_table_name'],
  ['int8_use_native_calibration_table', 'trt_int8_use_native_calibration_table'],
])
const PRECISIONS = new Map<string, ProviderOptions>([
  ['FP32', {}],
  ['FP16', { trt_fp16_enable: '1' }],
  ['INT8', { trt_int8_enable: '1' }],
])

/** What is wrong goes to `report`. */
export function sessionSettings(message: ConfigMessage, report?: Report): SessionSettings {
  const parameters = new Parameters(message.parameters)
  const threads = (name: string): number => Math.max(parameters.count(name, -1, MAX_THREADS) ?? 0, 0)
  const oneOf = (name: string, values: string[]) => values[parameters.count(name, 0, values.length - 1) ?? -1]
  const older = {
    cudnn_conv_algo_search: oneOf('cudnn_conv_algo_search', ['EXHAUSTIVE', 'HEURISTIC', 'DEFAULT']),
    arena_extend_strategy: oneOf('arena_extend_strategy', ['kNextPowerOfTwo', 'kSameAsRequested']),
    do_copy_in_default_stream: oneOf('do_copy_in_default_stream', ['0', '1']),
    gpu_mem_limit: parameters.count('gpu_mem_limit', 1, 2 ** 64) && parameters.text('gpu_mem_limit')!.trim(),
  }
  const { cuda, tensorrt } = readAccelerators(message, report)
  const { graphs, graph_spec: graphSpecs = [] } = message.optimization?.cuda ?? {}
  const settings = {
    graphSizes: graphs ? graphSpecs.map((spec) => spec.batch_size).filter((size) => size > 0) : undefined,
    intraOpThreads: threads('intra_op_thread_count'),
    interOpThreads: threads('inter_op_thread_count'),
    isParallel: parameters.flag('execution_mode') ?? false,
    usesArena: parameters.flag('enable_mem_arena') ?? true,
    usesPattern: parameters.flag('enable_mem_pattern'),
    graphLevel: message.optimization?.graph?.level ?? 0,
    allocatesWeightsApart: parameters.flag('session.use_device_allocator_for_initializers'),
    shrinks: parameters.text('memory.enable_memory_arena_shrinkage') ?? '',
    cuda: { ...(Object.fromEntries(Object.entries(older).filter(([, value]) => value)) as ProviderOptions), ...cuda },
    tensorrt,
  }
  if (report) parameters.report(report, 'an ONNX model', 'are warnings')
  return settings
}

function readAccelerators({ optimization }: ConfigMessage, report: Report | undefined) {
  const providers: Partial<Record<'cuda' | 'tensorrt', ProviderOptions>> = {}
  for (const [field, accelerators] of Object.entries(optimization?.execution_accelerators ?? {})) {
    accelerators.forEach(({ name, parameters }, index) => {
      const path = [...ACCELERATORS, field, index]
      const ignore = (what: string) =>
        report?.warning('no-effect', path, `${what} has no effect in Consort and is ignored`)
      if (field !== 'gpu_execution_accelerator' || (name !== 'cuda' && name !== 'tensorrt'))
        return ignore(`accelerator '${name}'`)
      const options: Record<string, string> = {}
      for (const [key, value] of Object.entries(parameters)) {
        if (NOT_PASSED_ON.test(key)) ignore(`parameter '${key}' of accelerator '${name}'`)
        else if (name === 'cuda') options[key] = value
        else if (key !== 'precision_mode') options[TENSORRT_NAMES.get(key) ?? key] = value
        else if (PRECISIONS.has(value.toUpperCase())) Object.assign(options, PRECISIONS.get(value.toUpperCase()))
        else report?.error(path, `'precision_mode' must be FP32, FP16 or INT8, not '${value}'`)
      }
      providers[name] = options
    })
  }
  return providers
}
