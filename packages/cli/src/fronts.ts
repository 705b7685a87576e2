// The ports that the flags ask for.
import type { InferenceService } from '@consort/runtime'
import {
  DescriptorAllowance,
  exposureWarning,
  isPortTaken,
  startGrpc,
  startHttp,
  startMetrics,
  type Front,
  type FrontOptions,
} from '@consort/server'
import type { Access } from './access.ts'
import { DEFAULT_GRPC_PORT } from './flags/grpc.ts'
import { DEFAULT_HTTP_PORT } from './flags/http.ts'
import { optionsFor, type ServeFlags } from './flags/index.ts'
import { DEFAULT_METRICS_PORT } from './flags/metrics.ts'
import type { ServerLog } from './log/index.ts'
import { mostOpenFiles } from './open-files.ts'

const LOOPBACK = ['127.0.0.1', '::1']

/** Gives each front by the name that Triton's log has for it, or else leaves none open. */
export async function startFronts(
  service: InferenceService,
  flags: ServeFlags,
  access: Access,
  version: string,
  log: ServerLog,
  defaultGrpcPort = DEFAULT_GRPC_PORT,
  defaultMetricsPort = DEFAULT_METRICS_PORT,
): Promise<Map<string, Front>> {
  const allowance = new DescriptorAllowance(mostOpenFiles())
  const at = (host: string | undefined, port: number): FrontOptions => ({
    hosts: host === undefined || host === 'localhost' ? LOOPBACK : [host],
    port,
    serverName: flags.id,
    serverVersion: version,
    strictReadiness: flags.strictReadiness,
    stallTimeoutMs: flags.stallTimeoutSecs * 1000,
    log,
    logControl: log,
    allowance,
    ...optionsFor('front', flags),
  })
  const fronts = new Map<string, Front>()

  // Servers on one machine may differ only in --http-port. Otherwise a port that is taken is a mistake, and stops the start.
  const isHttpMoved = flags.allowHttp && flags.httpPort !== DEFAULT_HTTP_PORT
  const isGrpcOptional = isHttpMoved && flags.grpcPort === undefined && flags.metricsPort === undefined
  const isBesideOthers = isHttpMoved || flags.reuseHttpPort || flags.reuseGrpcPort || flags.grpcPort !== undefined
  const isMetricsOptional = isBesideOthers && flags.metricsPort === undefined

  const unlessTaken = async (name: string, port: number, open: () => Promise<Front>): Promise<Front | undefined> => {
    try {
      if (!flags.allowHttp || port !== flags.httpPort) return await open()
    } catch (error) {
      if (!isPortTaken(error)) throw error
    }
    const flag = name === 'gRPC' ? 'grpc' : 'metrics'
    log.warn({}, `${name} is off, because port ${port} is in use: set --${flag}-port, or --allow-${flag}=false`)
    return undefined
  }

  try {
    if (flags.allowGrpc) {
      const place = at(flags.grpcAddress ?? flags.host, flags.grpcPort ?? defaultGrpcPort)
      const open = () => startGrpc(service, { ...place, ...access.grpc, ...optionsFor('grpc', flags) })
      const grpc = await (isGrpcOptional ? unlessTaken('gRPC', place.port, open) : open())
      if (grpc) fronts.set('GRPCInferenceService', grpc)
    }
    if (flags.allowMetrics) {
      const place = at(flags.metricsAddress ?? flags.httpAddress ?? flags.host, flags.metricsPort ?? defaultMetricsPort)
      const { allowCpuMetrics: cpu, allowGpuMetrics: gpu, metricsIntervalMs: intervalMs } = flags
      const open = () => startMetrics(service, { ...place, cpu, gpu, intervalMs })
      const metrics = await (isMetricsOptional ? unlessTaken('/metrics', place.port, open) : open())
      if (metrics) fronts.set('Metrics Service', metrics)
    }
    // Last, so that the others are open by the time that it reports ready.
    if (flags.allowHttp) {
      const options = { ...at(flags.httpAddress ?? flags.host, flags.httpPort), maxInputBytes: flags.httpMaxInputSize }
      const grpcPort = fronts.get('GRPCInferenceService')?.addresses[0]?.port
      fronts.set(
        'HTTPService',
        await startHttp(service, { ...options, ...access.http, grpcPort, ...optionsFor('http', flags) }),
      )
    }
    for (const [name, guards] of [
      ['HTTPService', access.http],
      ['GRPCInferenceService', access.grpc],
    ] as const) {
      const warning = exposureWarning(name, fronts.get(name)?.addresses ?? [], guards)
      if (warning) log.warn({}, warning)
    }
    return fronts
  } catch (error) {
    for (const front of fronts.values()) front.destroy()
    throw error
  }
}
