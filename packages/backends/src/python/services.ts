// What a Python process may ask of the server besides running its jobs. A model's code can send anything, so it is checked.
import { invalidArgument } from '@consort/tensor'
import type { Services } from '@consort/workers'
import type { ControlRequest, LoaderContext } from '../definition.ts'
import { release, type CustomFamily, type CustomMetrics, type CustomSeries } from './custom-metrics.ts'
import type { WireFamily, WireSeries } from './custom-metrics.ts'

const METRIC_NAME = /^[a-zA-Z_:][\w:]*$/
const LABEL_NAME = /^[a-zA-Z_]\w*$/

/** `amount` adds to the value or a histogram's sum, unless it `replaces` the value. `counts` add to the buckets. */
type MetricUpdate = readonly [series: number, replaces: boolean, amount: number, counts: readonly number[] | null]

export function pythonServices(model: string, control: LoaderContext['control'], metrics: CustomMetrics): Services {
  /** The process numbers the families and series that it holds. */
  const held = new Map<number, CustomFamily | CustomSeries>()
  const handlers = { ...controlHandlers(model, control), ...metricHandlers(metrics, held) }
  return { handlers, end: () => held.forEach(release) }
}

function controlHandlers(model: string, control: LoaderContext['control']) {
  /** The files that are to go with a load, by path. */
  const uploads = new Map<number, Map<string, Buffer[]>>()
  return {
    file({ upload, path, base64 }: { upload: number; path: string; base64: string }): void {
      check(typeof path === 'string' && typeof base64 === 'string')
      const files = uploads.get(upload) ?? new Map<string, Buffer[]>()
      uploads.set(upload, files.set(path, [...(files.get(path) ?? []), Buffer.from(base64, 'base64')]))
    },
    control({ request, upload, isLoading }: { request: ControlRequest; upload: number; isLoading: boolean }) {
      check(typeof request.model === 'string' && ['load', 'unload', 'ready'].includes(request.action))
      const files = Object.fromEntries(
        Array.from(uploads.get(upload) ?? [], ([path, parts]) => [path, Buffer.concat(parts)]),
      )
      uploads.delete(upload)
      return control(request.action === 'load' ? { ...request, files } : request, { model, isLoading })
    },
  }
}

/** One bad name or value would spoil the metrics of every model. */
function metricHandlers(metrics: CustomMetrics, held: Map<number, CustomFamily | CustomSeries>) {
  const isName = (pattern: RegExp, name: unknown): boolean => typeof name === 'string' && pattern.test(name)
  const areNumbers = (list: readonly unknown[] | null): boolean => (list ?? []).every((one) => typeof one === 'number')
  return {
    holdFamily({ id, name, help, kind }: WireFamily & { id: number }): void {
      check(
        !held.has(id) && isName(METRIC_NAME, name) && isName(/^/, help) && isName(/^(counter|gauge|histogram)$/, kind),
      )
      held.set(id, metrics.holdFamily({ name, help, kind }))
    },
    /** Gives the buckets that a histogram has, whatever was asked for. */
    holdSeries({ id, family, labels, buckets }: WireSeries & { id: number; family: number }) {
      check(
        !held.has(id) &&
          areNumbers(buckets) &&
          labels.every(([name, value]) => isName(LABEL_NAME, name) && isName(/^/, value)),
      )
      const series = metrics.holdSeries(held.get(family) as CustomFamily, { labels, buckets })
      held.set(id, series)
      return series.histogram?.bounds
    },
    readSeries: ({ id }: { id: number }): number => (held.get(id) as CustomSeries).value,
    updateSeries({ updates, released }: { updates: readonly MetricUpdate[]; released: readonly number[] }): void {
      for (const [id, replaces, amount, counts] of updates) {
        check(areNumbers([amount]) && areNumbers(counts))
        const series = held.get(id) as CustomSeries
        const { histogram } = series
        if (histogram) {
          histogram.sum += amount
          counts!.forEach((count, bucket) => (histogram.counts[bucket]! += count))
        } else {
          series.value = replaces ? amount : series.value + amount
        }
      }
      for (const id of released) {
        release(held.get(id)!)
        held.delete(id)
      }
    },
  }
}

function check(isSound: boolean): void {
  if (!isSound) throw invalidArgument('its request is malformed')
}
