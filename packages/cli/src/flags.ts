// The flags of `consort serve`. Where Triton has one for the job, the name and the syntax are its.
import { FEWEST_CPU_WORKERS, SMALLEST_BUDGET_BYTES } from '@consort/runtime'
import { InvalidArgumentError, Option, type Command } from 'commander'
import { boolean, byteSize, idList, integer, nonEmpty, repeated } from './values.ts'

const LONGEST_WAIT_SECS = 2_000_000
const LONGEST_WAIT_MS = 1_000_000_000

export const DEFAULT_GRPC_PORT = 8001
/** Triton's names, and zlib's numbers. */
export const COMPRESSION_LEVELS = { none: undefined, low: 1, medium: 6, high: 9 }

export interface ServeFlags {
  readonly modelRepository?: string[]
  readonly modelStore?: string[]
  readonly exitOnError: boolean
  readonly disableAutoCompleteConfig?: boolean
  readonly strictModelConfig?: boolean
  readonly backendConfig?: BackendConfig
  readonly python?: string
  readonly host?: string
  readonly allowHttp: boolean
  readonly httpAddress?: string
  readonly httpPort: number
  readonly httpMaxInputSize: number
  readonly allowGrpc: boolean
  readonly grpcAddress?: string
  readonly grpcPort?: number
  readonly grpcInferResponseCompressionLevel: keyof typeof COMPRESSION_LEVELS
  readonly grpcKeepaliveTime: number
  readonly grpcKeepaliveTimeout: number
  readonly grpcMaxConnectionAge: number
  readonly grpcMaxConnectionAgeGrace: number
  readonly strictReadiness: boolean
  readonly id: string
  readonly gpus?: number[]
  readonly strictDevices?: boolean
  readonly cpuWorkers?: number
  readonly mergeSteps: boolean
  readonly memoryBudget?: number
  readonly stallTimeoutSecs: number
  readonly exitTimeoutSecs: number
  readonly logVerbose: number
  readonly logInfo: boolean
  readonly logWarning: boolean
  readonly logError: boolean
  readonly logFile?: string
}

interface BackendConfig {
  readonly defaultMaxBatchSize?: number
  readonly ignored: readonly string[]
}

/** Triton's flags that can be ignored without changing an answer, by the reason why they do nothing here. */
const WITHOUT_EFFECT: Record<string, readonly string[]> = {
  'there is no metrics port': [
    'allow-metrics',
    'allow-cpu-metrics',
    'allow-gpu-metrics',
    'metrics-address',
    'metrics-port',
  ],
  'one thread serves every port': ['http-thread-count', 'grpc-infer-thread-count'],
  'pings are never limited': [
    'grpc-keepalive-permit-without-calls',
    'grpc-http2-max-pings-without-data',
    'grpc-http2-min-recv-ping-interval-without-data',
    'grpc-http2-max-ping-strikes',
  ],
  'gRPC messages are not pooled': ['grpc-infer-allocation-pool-size', 'grpc-max-response-pool-size'],
  'four models load at a time': ['model-load-thread-count'],
  'tensors live in one arena, sized by --memory-budget': ['pinned-memory-pool-byte-size', 'cuda-memory-pool-byte-size'],
  'the backends are built in': ['backend-directory'],
  'logs are readable on a terminal and JSON elsewhere': ['log-format'],
}

export function addServeFlags(command: Command): Command {
  command
    .optionsGroup('Models:')
    .option('--model-repository <dir>', 'folder with a subfolder for each model; may be repeated', repeated)
    .option('--exit-on-error <bool>', 'stop if any model fails to load', boolean, true)
    .option('--disable-auto-complete-config', 'do not complete configs from ONNX files')
    .option('--backend-config <key=value>', 'default-max-batch-size=N, for completed configs', backendConfig)
    .option('--python <path>', 'interpreter or virtual environment for Python models (default: python3)', nonEmpty)
    .optionsGroup('Ports:')
    .option('--host <address>', 'address for every port (default: 127.0.0.1 and ::1)', nonEmpty)
    .option('--allow-http <bool>', 'serve HTTP', boolean, true)
    .option('--http-address <address>', 'address for HTTP alone', nonEmpty)
    .option('--http-port <port>', '0 picks a free one', integer(0, 65535), 8000)
    .addOption(
      new Option('--http-max-input-size <size>', 'limit on JSON, raw and inflated bodies')
        .argParser(byteSize(1))
        .default(64 * 2 ** 20, '64MiB'),
    )
    .option('--allow-grpc <bool>', 'serve gRPC', boolean, true)
    .option('--grpc-address <address>', 'address for gRPC alone', nonEmpty)
    .option(
      '--grpc-port <port>',
      `0 picks a free one (default: ${DEFAULT_GRPC_PORT}, if it is free)`,
      integer(0, 65535),
    )
    .addOption(
      new Option('--grpc-infer-response-compression-level <level>', 'for clients that accept gzip or deflate')
        .choices(Object.keys(COMPRESSION_LEVELS))
        .default('none'),
    )
    .option('--grpc-keepalive-time <ms>', 'how often to ping a connection', integer(1, 2 ** 31 - 1), 7_200_000)
    .option('--grpc-keepalive-timeout <ms>', 'how long it has to answer', integer(1, 2 ** 31 - 1), 20_000)
    .option(
      '--grpc-max-connection-age <ms>',
      'when its client must reconnect; 0 is never',
      integer(0, LONGEST_WAIT_MS),
      0,
    )
    .option(
      '--grpc-max-connection-age-grace <ms>',
      'how long its calls then have; 0 is no limit',
      integer(0, LONGEST_WAIT_MS),
      0,
    )
    .option('--strict-readiness <bool>', 'ready only while every model is', boolean, true)
    .option('--id <name>', "the server's name in its metadata", 'consort')
    .optionsGroup('Devices and limits:')
    .option('--gpus <ids>', 'use only these GPUs, such as 0,2', idList)
    .option('--strict-devices [bool]', 'refuse KIND_GPU with no GPU, in place of using the CPU', boolean)
    .option(
      '--cpu-workers <count>',
      'workers that small ONNX models share (default: one a core)',
      integer(FEWEST_CPU_WORKERS, 1024),
    )
    .option('--merge-steps <bool>', 'run busy chains of small ONNX steps as one session', boolean, true)
    .option(
      '--memory-budget <size>',
      'bound on tensor memory (default: a quarter of memory)',
      byteSize(SMALLEST_BUDGET_BYTES),
    )
    .option(
      '--stall-timeout-secs <secs>',
      'drop a client that stops reading or sending',
      integer(1, LONGEST_WAIT_SECS),
      30,
    )
    .option(
      '--exit-timeout-secs <secs>',
      'how long requests may finish after SIGTERM',
      integer(0, LONGEST_WAIT_SECS),
      30,
    )
    .optionsGroup('Logs:')
    .option('--log-verbose <level>', '1 or more adds debug lines', integer(0, 99), 0)
    .option('--log-info <bool>', 'write lines of this level', boolean, true)
    .option('--log-warning <bool>', 'the same', boolean, true)
    .option('--log-error <bool>', 'the same', boolean, true)
    .option('--log-file <path>', 'write JSON lines here in place of standard error', nonEmpty)

  const hidden = [
    new Option('--model-store <dir>').argParser(repeated),
    new Option('--strict-model-config <bool>').argParser(boolean),
    new Option('--model-control-mode <mode>').choices(['none']),
    new Option('--rate-limit <mode>').choices(['off']),
    ...Object.values(WITHOUT_EFFECT).flatMap((names) => names.map((name) => new Option(`--${name} <value>`))),
  ]
  for (const option of hidden) command.addOption(option.hideHelp())
  return command
}

/** A warning for each flag that was given and does nothing. Switching off what is not there needs none. */
export function idleFlags(command: Command): string[] {
  const warnings = Object.entries(WITHOUT_EFFECT).flatMap(([reason, names]) =>
    names.flatMap((name) => {
      const value: unknown = command.getOptionValue(new Option(`--${name}`).attributeName())
      const isIdle = typeof value === 'string' && !(name.startsWith('allow-') && /^(false|off|0)$/i.test(value))
      return isIdle ? `--${name} has no effect: ${reason}` : []
    }),
  )
  const settings = command.opts<ServeFlags>().backendConfig?.ignored ?? []
  return [...warnings, ...settings.map((setting) => `--backend-config=${setting} has no effect`)]
}

function backendConfig(text: string, earlier: BackendConfig = { ignored: [] }): BackendConfig {
  const [, backend = 'onnxruntime', key, value] = /^(?:([^,=]+),)?([^,=]+)=(.*)$/.exec(text) ?? []
  if (value === undefined) throw new InvalidArgumentError('Use KEY=VALUE or BACKEND,KEY=VALUE.')
  if (backend !== 'onnxruntime' || key !== 'default-max-batch-size')
    return { ...earlier, ignored: [...earlier.ignored, text] }
  return { ...earlier, defaultMaxBatchSize: integer(0, 2 ** 31 - 1)(value) }
}
