// Triton's series, by name and labels. Counts must be equal; times and the machine's figures need only be there.
import { anything, difference } from '../support/compare.ts'
import { BATCHERS, sameInTheEnd } from '../support/statistics.ts'

const COUNTS = /^nv_(inference_(request_success|request_failure|count|exec_count|pending_request_count)|cache_num_)/

const DIFFERS = [
  difference(
    'Series for the cache as a whole, such as `nv_cache_util`',
    /^families\.nv_cache_\w+(?<!_per_model)$/,
    anything,
    undefined,
  ),
  difference('`nv_model_load_duration_secs`', /^families\.nv_model_load_duration_secs$/, undefined),
]

async function seriesOf({ metricsUrl }) {
  const response = await fetch(metricsUrl)
  const text = await response.text()
  const families = {}
  for (const [, name, type] of text.matchAll(/^# TYPE (nv_\w+) (\w+)$/gm)) families[name] = { type, series: {} }
  for (const [, name, labels = '', value] of text.matchAll(/^(nv_\w+)(?:\{(.*)\})? (\S+)$/gm)) {
    const dependsOnTiming = name.includes('exec_count') && BATCHERS.some((model) => labels.includes(`"${model}"`))
    const isCount = COUNTS.test(name) && !dependsOnTiming
    families[name].series[labels.split(',').sort()] = isCount ? Number(value) : Number(value) >= 0
  }
  return { ok: response.ok, status: response.status, families }
}

export async function metrics(t, pair) {
  await sameInTheEnd(t, pair, "Triton's series", seriesOf, { differs: DIFFERS })
}
