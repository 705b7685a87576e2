// What a config says about its model's metrics.
import type { ConfigMessage } from './message.ts'
import type { ModelConfig } from './model.ts'
import type { Report } from './report.ts'

export const FIRST_RESPONSE_HISTOGRAM = 'nv_inference_first_response_histogram_ms'

export function checkMetrics({ model_metrics: metrics }: ConfigMessage, report: Report): void {
  metrics?.metric_control.forEach(({ metric_identifier: identifier, histogram_options: options }, index) => {
    const path = ['model_metrics', 'metric_control', index]
    if (identifier?.family !== FIRST_RESPONSE_HISTOGRAM) {
      const text = `'metric_control' is ignored for family '${identifier?.family ?? ''}'`
      return report.warning('no-effect', path, `${text}: only ${FIRST_RESPONSE_HISTOGRAM} has buckets`)
    }
    const buckets = options?.buckets ?? []
    const ascend = buckets.every((bound, at) => Number.isFinite(bound) && bound > (buckets[at - 1] ?? -Infinity))
    if (buckets.length > 0 && ascend) return
    const text = `'buckets' must be one or more finite numbers in ascending order, but is [${buckets.join(',')}]`
    report.error([...path, 'histogram_options', 'buckets'], text)
  })
}

/** `metric_tags` as labels. A character that a label's name cannot have becomes an underscore. */
export function tagLabels({ json }: ModelConfig): Record<string, string> {
  const tags = Object.entries((json as ConfigMessage).metric_tags)
  return Object.fromEntries(tags.map(([key, value]) => [`_${key.replace(/\W/g, '_')}`, value]))
}

export function firstResponseBuckets({ json }: ModelConfig): readonly number[] {
  const controls = (json as ConfigMessage).model_metrics?.metric_control
  const control = controls?.findLast(({ metric_identifier }) => metric_identifier?.family === FIRST_RESPONSE_HISTOGRAM)
  return control?.histogram_options?.buckets ?? [100, 500, 2000, 5000]
}
