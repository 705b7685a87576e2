import { extname } from 'node:path'
import { foreignBackendOf } from './foreign.ts'
import type { ConfigMessage } from './message.ts'

export const BACKEND_OF_PLATFORM: ReadonlyMap<string, string> = new Map([
  ['onnxruntime_onnx', 'onnxruntime'],
  ['pytorch_libtorch', 'pytorch'],
  ['torch_aoti', 'pytorch'],
  ['tensorflow_graphdef', 'tensorflow'],
  ['tensorflow_savedmodel', 'tensorflow'],
  ['tensorrt_plan', 'tensorrt'],
])

const BACKEND_OF_EXTENSION: ReadonlyMap<string, string> = new Map([
  ['.onnx', 'onnxruntime'],
  ['.js', 'javascript'],
  ['.mjs', 'javascript'],
  ['.ts', 'javascript'],
  ['.py', 'python'],
])

/** The backend that a config asks for, whether or not there is one of that name. */
export function backendOf({ backend, platform, default_model_filename }: ConfigMessage): string | undefined {
  if (backend !== '') return backend
  if (platform !== '') return BACKEND_OF_PLATFORM.get(platform) ?? platform
  return BACKEND_OF_EXTENSION.get(extname(default_model_filename)) ?? foreignBackendOf(default_model_filename)
}

export function backendField({ backend, platform }: ConfigMessage): [string] {
  return [backend ? 'backend' : platform ? 'platform' : 'default_model_filename']
}
