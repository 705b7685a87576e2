import { DEFAULT_LATENCIES, type LatencySettings } from '@consort/runtime'
import { InvalidArgumentError } from 'commander'
import { boolean, decimal, integer, nonEmpty } from '../values.ts'
import type { FlagGroup } from './group.ts'

export const DEFAULT_METRICS_PORT = 8002
const SWITCHES = new Map([
  ['counter_latencies', 'counters'],
  ['summary_latencies', 'summaries'],
  ['histogram_latencies', 'histograms'],
])

export interface MetricsFlags {
  readonly allowMetrics: boolean
  readonly allowCpuMetrics: boolean
  readonly allowGpuMetrics: boolean
  readonly metricsAddress?: string
  readonly metricsPort?: number
  readonly metricsIntervalMs: number
  readonly metricsConfig?: LatencySettings
}

export const metricsFlags: FlagGroup<MetricsFlags> = {
  title: 'Metrics',
  declare: (command) =>
    command
      .option('--allow-metrics <bool>', 'serve Prometheus metrics', boolean, true)
      .option('--allow-cpu-metrics <bool>', "with the machine's CPU and memory", boolean, true)
      .option('--allow-gpu-metrics <bool>', 'with its GPUs', boolean, true)
      .option('--metrics-address <address>', "address for metrics alone (default: HTTP's)", nonEmpty)
      .option('--metrics-port <port>', `0 picks a free one (default: ${DEFAULT_METRICS_PORT})`, integer(0, 65535))
      .option('--metrics-interval-ms <ms>', 'how often CPU and GPUs are sampled', interval, 2000)
      .option('--metrics-config <key=value>', 'such as summary_latencies=true; may be repeated', metricsConfig),
  runtime: ({ allowMetrics, metricsConfig }) => ({ latencies: allowMetrics ? metricsConfig : undefined }),
}

/** Triton takes a fraction too. */
function interval(text: string): number {
  return integer(1, 2 ** 31 - 1)(String(Math.ceil(decimal(text))))
}

function metricsConfig(text: string, earlier = DEFAULT_LATENCIES): LatencySettings {
  const [, key = '', value = ''] = /^([^=]*)=(.*)$/.exec(text) ?? []
  if (key === 'summary_quantiles') return { ...earlier, quantiles: quantiles(value) }
  const setting = SWITCHES.get(key)
  if (setting) return { ...earlier, [setting]: boolean(value) }
  throw new InvalidArgumentError(`Use KEY=VALUE, where KEY is ${[...SWITCHES.keys()].join(', ')} or summary_quantiles.`)
}

/** Triton pairs each with an error in rank, which the summaries here do not have. */
function quantiles(text: string): number[] {
  const pairs = text.split(',').map((pair) => pair.split(':').map((part) => (part.trim() ? Number(part) : NaN)))
  if (pairs.every((pair) => pair.length <= 2 && pair.every((part) => part >= 0 && part <= 1))) {
    return [...new Set(pairs.map(([quantile]) => quantile!))]
  }
  throw new InvalidArgumentError('Use QUANTILE:ERROR pairs of numbers from 0 to 1, such as 0.5:0.05,0.99:0.001.')
}
