// The ports that the flags ask for.
import type { InferenceService } from '@consort/runtime'
import { isPortTaken, startGrpc, startHttp, type Front, type FrontOptions } from '@consort/server'
import { DEFAULT_GRPC_PORT } from './flags/grpc.ts'
import { optionsFor, type ServeFlags } from './flags/index.ts'
import type { ServerLog } from './log.ts'

const LOOPBACK = ['127.0.0.1', '::1']

/** Gives each front by the name that Triton's log has for it, or else leaves none open. */
export async function startFronts(
  service: InferenceService,
  flags: ServeFlags,
  version: string,
  log: ServerLog,
  defaultGrpcPort = DEFAULT_GRPC_PORT,
): Promise<Map<string, Front>> {
  const at = (host: string | undefined, port: number): FrontOptions => ({
    hosts: host === undefined || host === 'localhost' ? LOOPBACK : [host],
    port,
    serverName: flags.id,
    serverVersion: version,
    strictReadiness: flags.strictReadiness,
    stallTimeoutMs: flags.stallTimeoutSecs * 1000,
    log,
    logControl: log,
    ...optionsFor('front', flags),
  })
  const fronts = new Map<string, Front>()
  // First, so that it is open by the time that HTTP reports ready.
  if (flags.allowGrpc) {
    const grpc = await openGrpc(service, flags, at(flags.grpcAddress ?? flags.host, flags.grpcPort ?? defaultGrpcPort))
    if (grpc) fronts.set('GRPCInferenceService', grpc)
  }
  if (!flags.allowHttp) return fronts
  try {
    const options = { ...at(flags.httpAddress ?? flags.host, flags.httpPort), maxInputBytes: flags.httpMaxInputSize }
    return fronts.set('HTTPService', await startHttp(service, { ...options, ...optionsFor('http', flags) }))
  } catch (error) {
    for (const front of fronts.values()) front.destroy()
    throw error
  }
}

/** A port that nobody asked for must not stop a server that has another: several may differ only in --http-port. */
async function openGrpc(service: InferenceService, flags: ServeFlags, place: FrontOptions): Promise<Front | undefined> {
  const isOptional = flags.grpcPort === undefined && flags.allowHttp
  try {
    if (!isOptional || place.port !== flags.httpPort)
      return await startGrpc(service, { ...place, ...optionsFor('grpc', flags) })
  } catch (error) {
    if (!isOptional || !isPortTaken(error)) throw error
  }
  place.log.warn({}, `gRPC is off, because port ${place.port} is in use: set --grpc-port, or --allow-grpc=false`)
  return undefined
}
