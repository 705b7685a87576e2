// The series that Triton has for each model version, under its names.
import { FIRST_RESPONSE_HISTOGRAM } from '@consort/config'
import type { Duration, MetricFamily } from '@consort/protocol'
import type { ModelVersion } from '../model-version.ts'
import type { Latencies, LatencySettings, Phase } from './latencies.ts'
import { familiesOver, labelsOf } from './table.ts'

const TIMES: readonly (readonly [Exclude<Phase, `cache_${string}`>, string])[] = [
  ['request', 'from arrival to answer'],
  ['queue', 'waiting for the model'],
  ['compute_input', 'preparing inputs'],
  ['compute_infer', 'in the model'],
  ['compute_output', 'storing outputs'],
]
const CACHE_OUTCOMES = [
  ['hit', 'hits'],
  ['miss', 'misses'],
] as const

const microseconds = ({ ns }: Duration): number => Math.round(ns / 1000)

export function tritonFamilies(models: readonly ModelVersion[], settings: LatencySettings): MetricFamily[] {
  const rows = models.map((model) => {
    const { statistics } = model.loaded.servable
    const totals = statistics.totals()
    return {
      labels: labelsOf(model),
      statistics,
      totals,
      times: { ...totals.inference_stats, request: totals.inference_stats.success },
      latencies: statistics.observer as Latencies | undefined,
      loadSeconds: model.loaded.loadSeconds,
      isCached: model.config.cached,
    }
  })
  const failures = rows.flatMap(({ labels, statistics }) =>
    Object.entries(statistics.failures).map(([reason, count]) => ({ labels: { ...labels, reason }, count })),
  )
  const each = familiesOver(rows)
  const timed = familiesOver(settings.counters ? rows : [])
  const cached = familiesOver(rows.filter(({ isCached }) => isCached))
  const summary = (phase: Phase) => (row: (typeof rows)[number]) =>
    row.latencies?.summaries?.[phase].read(settings.quantiles)

  // prettier-ignore
  return [
    each('counter', 'nv_inference_request_success', 'Requests that succeeded', ({ times }) => times.success.count),
    familiesOver(failures)('counter', 'nv_inference_request_failure', 'Requests that failed', ({ count }) => count),
    each('counter', 'nv_inference_count', 'Rows computed', ({ totals }) => totals.inference_count),
    each('counter', 'nv_inference_exec_count', 'Batches computed', ({ totals }) => totals.execution_count),
    each('gauge', 'nv_inference_pending_request_count', 'Requests waiting to run', (row) => row.statistics.pending),
    each('gauge', 'nv_model_load_duration_secs', 'Seconds that loading took', ({ loadSeconds }) => loadSeconds),
    each('histogram', FIRST_RESPONSE_HISTOGRAM, "Milliseconds until a stream's first response",
      ({ latencies }) => latencies?.firstResponseMs?.read()),
    ...TIMES.flatMap(([phase, what]) => [
      timed('counter', `nv_inference_${phase}_duration_us`, `Microseconds ${what}`, (row) => microseconds(row.times[phase])),
      each('summary', `nv_inference_${phase}_summary_us`, `Microseconds ${what}`, summary(phase)),
    ]),
    ...CACHE_OUTCOMES.flatMap(([one, many]) => [
      cached('counter', `nv_cache_num_${many}_per_model`, `Cache ${many}`, ({ times }) => times[`cache_${one}`].count),
      cached('counter', `nv_cache_${one}_duration_per_model`, `Microseconds spent on cache ${many}`,
        ({ times }) => settings.counters ? microseconds(times[`cache_${one}`]) : undefined),
      cached('summary', `nv_cache_${one}_summary_per_model`, `Microseconds spent on cache ${many}`, summary(`cache_${one}`)),
    ]),
  ]
}
