// Consort's own routes for looking inside a running server.
import type { GpuStatus, Graph, ModelStatus, ServerStatus } from '@consort/protocol'
import type { MemoryStatus } from '@consort/runtime'
import { invalidArgument } from '@consort/tensor'
import { modelIndex } from '../repository.ts'
import type { Context } from './options.ts'
import type { Target } from './routes.ts'

export async function serverStatus(context: Context): Promise<ServerStatus> {
  const { service, options } = context
  const rows = await modelIndex(context)
  const { budget_bytes, used_bytes, gpus } = service.memoryStatus()
  return {
    name: options.serverName,
    version: options.serverVersion,
    debug_tensors: service.debugTensors,
    grpc_port: options.grpcPort,
    now_us: Math.round(performance.now() * 1000),
    memory: { budget_bytes, used_bytes },
    gpus: gpus.length > 0 ? gpus.map(gpuStatus) : undefined,
    models: rows.map((row): ModelStatus => {
      // A version that has lost every instance is UNAVAILABLE, and still loaded.
      const mayBeLoaded = row.version !== undefined && (row.state === 'READY' || row.state === 'UNAVAILABLE')
      const loaded = mayBeLoaded ? service.find(row.name, Number(row.version))?.status() : undefined
      return loaded ? { ...row, loaded } : row
    }),
    workers: service.workers(),
  }
}

function gpuStatus(status: MemoryStatus['gpus'][number]): GpuStatus {
  const { gpu, budget_bytes, used_bytes, uploaded_bytes, downloaded_bytes } = status
  return { device: `gpu:${gpu}`, budget_bytes, used_bytes, uploaded_bytes, downloaded_bytes }
}

export function modelGraph({ service }: Context, { name, version }: Target): Graph {
  const graph = service.model(name, version).graph()
  if (!graph) throw invalidArgument(`'${name}' is not an ensemble, so it has no graph`)
  return graph
}
