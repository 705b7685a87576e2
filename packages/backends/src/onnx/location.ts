import { createRequire } from 'node:module'
import { dirname } from 'node:path'

/** The build points this at its own copy, since installing onnxruntime-node fails on a closed network. */
export function onnxRuntimeFolder(): string {
  return dirname(createRequire(import.meta.url).resolve('onnxruntime-node/package.json'))
}
