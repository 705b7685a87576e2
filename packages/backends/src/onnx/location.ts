import { createRequire } from 'node:module'

/** The build points this at its own copy, since installing onnxruntime-node fails on a closed network. */
export const BINDING_PATH = createRequire(import.meta.url).resolve('onnxruntime-node/dist/binding.js')
