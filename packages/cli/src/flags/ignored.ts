// Triton's flags that can be ignored without changing an answer or lowering a guard.
import { Option } from 'commander'
import type { FlagGroup } from './group.ts'

/** By the reason why they do nothing here. */
export const IGNORED: Record<string, readonly string[]> = {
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

export const ignoredFlags: FlagGroup<object> = {
  title: 'Ignored',
  declare(command) {
    for (const name of Object.values(IGNORED).flat()) command.addOption(new Option(`--${name} <value>`).hideHelp())
  },
  warnings: (flags) =>
    Object.entries(IGNORED).flatMap(([reason, names]) =>
      names.flatMap((name) => {
        const value: unknown = Reflect.get(flags, new Option(`--${name}`).attributeName())
        const isIdle = typeof value === 'string' && !(name.startsWith('allow-') && /^(false|off|0)$/i.test(value))
        return isIdle ? `--${name} has no effect: ${reason}` : []
      }),
    ),
}
