// What can be said of a PyTorch model's config without its file. `settings.py` reads the same parameters.
import { innerDims, Parameters, SIDES, type ConfigMessage, type Report } from '@consort/config'
import { PROCESS_PARAMETERS } from '../python/based.ts'

export const PYTHON_RUNTIME = 'model.py'

const MAX_THREADS = 1024
const THREAD_COUNTS = ['INTRA_OP_THREAD_COUNT', 'INTER_OP_THREAD_COUNT', 'NUM_THREADS', 'NUM_INTEROP_THREADS']
const FLAGS = ['INFERENCE_MODE', 'DISABLE_CUDNN', 'ENABLE_CACHE_CLEANING', 'CACHE_CLEANING_ENABLED']
const JIT_FLAGS = ['DISABLE_OPTIMIZED_EXECUTION', 'ENABLE_JIT_EXECUTOR', 'ENABLE_JIT_PROFILING', 'ENABLE_TENSOR_FUSER']
const COMPILE_OPTIONS = 'TORCH_COMPILE_OPTIONAL_PARAMETERS'
const WIDE_UNSIGNED = /^TYPE_UINT(16|32|64)$/

export function checkConfig(message: ConfigMessage, report: Report): void {
  checkParameters(message, report)
  if (message.runtime !== PYTHON_RUNTIME) checkTypes(message, report)
  checkStrings(message, report)
}

function checkParameters(message: ConfigMessage, report: Report): void {
  const parameters = new Parameters(message.parameters)
  const isPt2 = message.platform === 'torch_aoti' || message.default_model_filename.endsWith('.pt2')
  for (const name of PROCESS_PARAMETERS) parameters.text(name)
  for (const name of THREAD_COUNTS) parameters.count(name, -1, MAX_THREADS)
  for (const name of isPt2 ? FLAGS : [...FLAGS, ...JIT_FLAGS]) parameters.flag(name)
  const options = message.runtime === PYTHON_RUNTIME ? parameters.text(COMPILE_OPTIONS) : undefined
  if (options !== undefined && !areKeywords(options)) {
    parameters.refuse(COMPILE_OPTIONS, `must be a JSON object of torch.compile's keywords, without 'model'`)
  }
  parameters.report(report, 'this PyTorch model', 'are warnings')
}

function areKeywords(text: string): boolean {
  try {
    const value: unknown = JSON.parse(text)
    return value instanceof Object && !Array.isArray(value) && !('model' in value)
  } catch {
    return false
  }
}

function checkTypes(message: ConfigMessage, report: Report): void {
  const check = (path: (string | number)[], name: string, type: string) => {
    if (!WIDE_UNSIGNED.test(type)) return
    const detail = { tensor: name, fix: 'use TYPE_INT32 or TYPE_INT64, in the model too' }
    report.error([...path, 'data_type'], `'${name}' is ${type}, which a PyTorch model cannot take or give`, detail)
  }
  for (const side of SIDES) message[side].forEach(({ name, data_type }, at) => check([side, at], name, data_type))
  message.sequence_batching?.state.forEach(({ input_name, data_type }, at) =>
    check(['sequence_batching', 'state', at], input_name, data_type),
  )
}

function checkStrings(message: ConfigMessage, report: Report): void {
  const batches = message.max_batch_size > 0
  const fix = batches ? 'write `dims: [1] reshape { shape: [] }`' : 'give it one axis, as in `dims: [-1]`'
  for (const side of SIDES) {
    message[side].forEach((tensor, at) => {
      if (tensor.data_type !== 'TYPE_STRING' || innerDims(tensor).length <= (batches ? 0 : 1)) return
      const text = `${side} '${tensor.name}' is a List[str] to PyTorch, so it can have only one axis, any batch axis included`
      report.error([side, at, 'dims'], text, { tensor: tensor.name, fix })
    })
  }
}
