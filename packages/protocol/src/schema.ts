import { createRequire } from 'node:module'
import { fileURLToPath } from 'node:url'
import type protobuf from 'protobufjs'

let modelConfig: protobuf.Type | undefined

/** The ModelConfig message, with field names as in config.pbtxt. */
export function modelConfigSchema(): protobuf.Type {
  if (modelConfig === undefined) {
    // Required here and not imported, so that clients and workers, which read no config, never load protobufjs.
    const { Root } = createRequire(import.meta.url)('protobufjs') as typeof protobuf
    const file = fileURLToPath(new URL('../proto/model_config.proto', import.meta.url))
    const root = new Root().loadSync(file, { keepCase: true })
    root.resolveAll()
    modelConfig = root.lookupType('inference.ModelConfig')
  }
  return modelConfig
}
