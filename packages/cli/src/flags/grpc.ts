import { Option } from 'commander'
import { address, boolean, integer, portReuse } from '../values.ts'
import type { FlagGroup } from './group.ts'

export const DEFAULT_GRPC_PORT = 8001
/** Triton's names, and zlib's numbers. */
const COMPRESSION_LEVELS = { none: undefined, low: 1, medium: 6, high: 9 }

const interval = integer(1, 2 ** 31 - 1)
const age = integer(0, 1_000_000_000)

export interface GrpcFlags {
  readonly allowGrpc: boolean
  readonly grpcAddress?: string
  readonly grpcPort?: number
  readonly reuseGrpcPort: boolean
  readonly grpcInferResponseCompressionLevel: keyof typeof COMPRESSION_LEVELS
  readonly grpcKeepaliveTime: number
  readonly grpcKeepaliveTimeout: number
  readonly grpcMaxConnectionAge: number
  readonly grpcMaxConnectionAgeGrace: number
}

export const grpcFlags: FlagGroup<GrpcFlags> = {
  title: 'gRPC',
  declare: (command) =>
    command
      .option('--allow-grpc <bool>', 'serve gRPC', boolean, true)
      .option('--grpc-address <address>', 'address for gRPC alone', address)
      .option('--grpc-port <port>', `0 picks a free one (default: ${DEFAULT_GRPC_PORT})`, integer(0, 65535))
      .option('--reuse-grpc-port <bool>', 'share the port with other servers', portReuse, false)
      .addOption(
        new Option('--grpc-infer-response-compression-level <level>', 'for clients that accept gzip or deflate')
          .choices(Object.keys(COMPRESSION_LEVELS))
          .default('none'),
      )
      .option('--grpc-keepalive-time <ms>', 'how often to ping a connection', interval, 7_200_000)
      .option('--grpc-keepalive-timeout <ms>', 'how long it has to answer', interval, 20_000)
      .option('--grpc-max-connection-age <ms>', 'when its client must reconnect; 0 is never', age, 0)
      .option('--grpc-max-connection-age-grace <ms>', 'how long its calls then have; 0 is no limit', age, 0),
  grpc: (flags) => ({
    reusePort: flags.reuseGrpcPort,
    compressionLevel: COMPRESSION_LEVELS[flags.grpcInferResponseCompressionLevel],
    // For Triton, 0 is no limit.
    maxConnectionAgeMs: flags.grpcMaxConnectionAge || undefined,
    maxConnectionAgeGraceMs: flags.grpcMaxConnectionAgeGrace || undefined,
    keepaliveTimeMs: flags.grpcKeepaliveTime,
    keepaliveTimeoutMs: flags.grpcKeepaliveTimeout,
  }),
}
