import type { InferenceService } from '@consort/runtime'
import type { Front, FrontOptions } from './front.ts'
import type { GrpcOptions } from './grpc/options.ts'

export type { Front, FrontOptions, GrpcOptions }
export { GROUPS } from './access/apis.ts'
export { openTls, type TlsFiles } from './access/certificate.ts'
export { exposureWarning } from './access/exposure.ts'
export type { Restrictions } from './access/gate.ts'
export { openKeys } from './access/keys.ts'
export { Secrets } from './access/secrets.ts'
export { DescriptorAllowance } from './allowance.ts'
export { compileHeaderFilter, type HeaderFilter } from './forwarding.ts'
export { startHttp } from './http/front.ts'
export type { HttpOptions } from './http/options.ts'
export { DEFAULT_MAX_CONNECTIONS, DEFAULT_MAX_STREAMS } from './limits.ts'
export { isPortTaken } from './listen.ts'
export { LOG_FORMATS, type LogControl, type LogSettings } from './settings/log.ts'
export { startMetrics } from './metrics/front.ts'
export { SharedMemory } from './shared-memory/registry.ts'

/** Imported here, so that only a server with a gRPC port loads HTTP/2 and the schema. */
export async function startGrpc(service: InferenceService, options: GrpcOptions): Promise<Front> {
  return (await import('./grpc/front.ts')).startGrpc(service, options)
}
