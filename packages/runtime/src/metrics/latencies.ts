import { firstResponseBuckets, type ModelConfig } from '@consort/config'
import { Histogram } from '@consort/protocol'
import type { Clock, ComputeTimes, LatencyObserver } from '@consort/scheduler'
import { Summary } from './summary.ts'

/** In which forms the times of requests are given. */
export interface LatencySettings {
  readonly counters: boolean
  readonly summaries: boolean
  readonly histograms: boolean
  readonly quantiles: readonly number[]
}

export const DEFAULT_LATENCIES: LatencySettings = {
  counters: true,
  summaries: false,
  histograms: false,
  quantiles: [0.5, 0.9, 0.95, 0.99, 0.999],
}

const PHASES = [
  'request',
  'queue',
  'compute_input',
  'compute_infer',
  'compute_output',
  'cache_hit',
  'cache_miss',
] as const
export type Phase = (typeof PHASES)[number]

/** The summaries and the histogram of one model version. */
export class Latencies implements LatencyObserver {
  readonly summaries: Readonly<Record<Phase, Summary>> | undefined
  readonly firstResponseMs: Histogram | undefined

  /** Undefined where there is nothing to keep, so that a request then pays nothing. */
  static of(config: ModelConfig, { summaries, histograms }: LatencySettings, clock: Clock): Latencies | undefined {
    const buckets = histograms && config.decoupled ? firstResponseBuckets(config) : undefined
    return summaries || buckets ? new Latencies(summaries, buckets, clock) : undefined
  }

  private constructor(hasSummaries: boolean, buckets: readonly number[] | undefined, clock: Clock) {
    const summaries = Object.fromEntries(PHASES.map((phase) => [phase, new Summary(clock)]))
    this.summaries = hasSummaries ? (summaries as Record<Phase, Summary>) : undefined
    this.firstResponseMs = buckets && new Histogram(buckets)
  }

  succeeded(requestUs: number, queueUs: number, { inputUs, inferUs, outputUs }: ComputeTimes): void {
    this.summaries?.request.observe(requestUs)
    this.summaries?.queue.observe(queueUs)
    this.summaries?.compute_input.observe(inputUs)
    this.summaries?.compute_infer.observe(inferUs)
    this.summaries?.compute_output.observe(outputUs)
  }

  cacheHit(requestUs: number, lookupUs: number): void {
    this.summaries?.request.observe(requestUs)
    this.summaries?.queue.observe(0)
    this.summaries?.cache_hit.observe(lookupUs)
  }

  cacheMissed(us: number): void {
    this.summaries?.cache_miss.observe(us)
  }

  firstResponse(us: number): void {
    this.firstResponseMs?.observe(us / 1000)
  }
}
