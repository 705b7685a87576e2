import { createRequire } from 'node:module'
import { fileURLToPath } from 'node:url'
import type protobuf from 'protobufjs'

let library: typeof protobuf | undefined
let modelConfig: protobuf.Type | undefined
let grpc: protobuf.Root | undefined

/** The ModelConfig message, with field names as in config.pbtxt. */
export function modelConfigSchema(): protobuf.Type {
  return (modelConfig ??= load('model_config').lookupType('inference.ModelConfig'))
}

/** Every service of the gRPC port, with field names as in the proto files. */
export function grpcSchema(): protobuf.Root {
  return (grpc ??= load('grpc_service', 'health', 'reflection'))
}

/** Required and not imported, so that clients and workers, which read no schema, never load it. */
export function protobufjs(): typeof protobuf {
  return (library ??= createRequire(import.meta.url)('protobufjs') as typeof protobuf)
}

function load(...names: string[]): protobuf.Root {
  const files = names.map((name) => fileURLToPath(new URL(`../proto/${name}.proto`, import.meta.url)))
  const root = new (protobufjs().Root)().loadSync(files, { keepCase: true })
  root.resolveAll()
  return root
}
