import { SCHEDULER_LIMITS, SMALLEST_BUDGET_BYTES } from '@consort/runtime'
import { DEFAULT_MAX_CONNECTIONS, DEFAULT_MAX_STREAMS } from '@consort/server'
import { byteSize, integer } from '../values.ts'
import type { FlagGroup } from './group.ts'

const seconds = (least: number) => integer(least, 2_000_000)
const count = integer(1, 2 ** 31 - 1)

export interface LimitFlags {
  readonly memoryBudget?: number
  readonly stallTimeoutSecs: number
  readonly exitTimeoutSecs: number
  readonly overloadSecs: number
  readonly maxConnections?: number
  readonly httpMaxHeaderSize?: number
  readonly grpcMaxConcurrentStreams: number
  readonly maxCallDepth: number
  readonly maxFanOut: number
  readonly maxSequenceBacklog: number
}

export const limitFlags: FlagGroup<LimitFlags> = {
  title: 'Limits',
  declare: (command) =>
    command
      .option(
        '--memory-budget <size>',
        'bound on tensor memory (default: a quarter of memory)',
        byteSize(SMALLEST_BUDGET_BYTES),
      )
      .option('--overload-secs <secs>', 'how long a queue may keep growing; 0 is for ever', seconds(0), 10)
      .option('--max-connections <n>', `on each port (default: ${DEFAULT_MAX_CONNECTIONS}, within ulimit -n)`, count)
      .option('--http-max-header-size <size>', "limit on a request's path and headers (default: 16KiB)", byteSize(1024))
      .option('--grpc-max-concurrent-streams <n>', 'open calls on one connection', count, DEFAULT_MAX_STREAMS)
      .option('--max-call-depth <n>', 'how deep scripts may call models', count, SCHEDULER_LIMITS.maxCallDepth)
      .option('--max-fan-out <n>', 'calls that a step may be cut into', count, SCHEDULER_LIMITS.maxFanOut)
      .option(
        '--max-sequence-backlog <n>',
        'sequences that wait for a model',
        count,
        SCHEDULER_LIMITS.maxSequenceBacklog,
      )
      .option('--stall-timeout-secs <secs>', 'drop a client that stops reading or sending', seconds(1), 30)
      .option('--exit-timeout-secs <secs>', 'how long requests may finish after SIGTERM', seconds(0), 30),
  runtime: (flags) => ({
    memoryBudget: flags.memoryBudget,
    stallTimeoutMs: flags.stallTimeoutSecs * 1000,
    overloadMs: flags.overloadSecs * 1000,
    maxCallDepth: flags.maxCallDepth,
    maxFanOut: flags.maxFanOut,
    maxSequenceBacklog: flags.maxSequenceBacklog,
  }),
  front: ({ maxConnections = DEFAULT_MAX_CONNECTIONS }) => ({ maxConnections }),
  http: (flags) => ({ maxHeaderBytes: flags.httpMaxHeaderSize }),
  grpc: (flags) => ({ maxStreams: flags.grpcMaxConcurrentStreams }),
}
