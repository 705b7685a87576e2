import { openOnnx } from './onnx/instance.ts'
import { OnnxMerger } from './onnx/merge/merger.ts'
import { host } from './thread/host.ts'

const { attach, open, start, close, run } = host(openOnnx, OnnxMerger)
export { attach, open, start, close, run as default }
