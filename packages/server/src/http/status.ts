// Consort's own routes for looking inside a running server.
import type { Graph, ModelStatus, ServerStatus } from '@consort/protocol'
import { invalidArgument } from '@consort/tensor'
import { modelIndex } from '../repository.ts'
import type { Context } from './options.ts'
import type { Target } from './routes.ts'

export async function serverStatus(context: Context): Promise<ServerStatus> {
  const { service, options } = context
  const rows = await modelIndex(context)
  const { budget_bytes, used_bytes } = service.memoryStatus()
  return {
    name: options.serverName,
    version: options.serverVersion,
    debug_tensors: service.debugTensors,
    grpc_port: options.grpcPort,
    now_us: Math.round(performance.now() * 1000),
    memory: { budget_bytes, used_bytes },
    models: rows.map((row): ModelStatus => {
      // A version that has lost every instance is UNAVAILABLE, and still loaded.
      const mayBeLoaded = row.version !== undefined && (row.state === 'READY' || row.state === 'UNAVAILABLE')
      const loaded = mayBeLoaded ? service.find(row.name, Number(row.version))?.status() : undefined
      return loaded ? { ...row, loaded } : row
    }),
    workers: service.workers(),
  }
}

export function modelGraph({ service }: Context, { name, version }: Target): Graph {
  const graph = service.model(name, version).graph()
  if (!graph) throw invalidArgument(`'${name}' is not an ensemble, so it has no graph`)
  return graph
}
