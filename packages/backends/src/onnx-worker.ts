import { openOnnx } from './onnx/instance.ts'
import { host } from './thread/host.ts'

const { attach, open, start, close, run } = host(openOnnx)
export { attach, open, start, close, run as default }
