import { openBuiltIn, type BuiltInSource } from './builtin/instance.ts'
import { openOnnx, type OnnxSource } from './onnx/instance.ts'
import { OnnxMerger } from './onnx/merge/merger.ts'
import { openChain, type ChainSource } from './onnx/merge/requested.ts'
import { host } from './thread/host.ts'

const openModel = (source: OnnxSource | BuiltInSource | ChainSource) =>
  'settings' in source ? openBuiltIn(source) : 'steps' in source ? openChain(source) : openOnnx(source)

const { attach, open, start, close, run } = host(openModel, OnnxMerger)
export { attach, open, start, close, run as default }
