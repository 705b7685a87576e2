// The metrics that Python models define. Processes that name the same family and labels share one series.
import { Histogram, type Labels, type MetricFamily } from '@consort/protocol'
import { invalidArgument } from '@consort/tensor'

const MOST_FAMILIES = 1000
const MOST_SERIES = 10_000
const HISTOGRAM_SUFFIX = /_(count|sum|bucket)$/

export interface WireFamily {
  readonly name: string
  readonly help: string
  readonly kind: 'counter' | 'gauge' | 'histogram'
}

export interface WireSeries {
  /** Sorted by name. */
  readonly labels: readonly (readonly [name: string, value: string])[]
  readonly buckets: readonly number[] | null
}

/** It lasts as long as anybody holds it. */
interface Shared {
  holders: number
  forget(): void
}

export interface CustomSeries extends Shared {
  readonly labels: Labels
  value: number
  readonly histogram: Histogram | undefined
}

export interface CustomFamily extends Shared, WireFamily {
  readonly series: Map<string, CustomSeries>
}

/** Names and sizes have been checked in the process. Here are the rules that take a view of all of them. */
export class CustomMetrics {
  readonly #families = new Map<string, CustomFamily>()
  #seriesCount = 0

  holdFamily({ name, kind, help }: WireFamily): CustomFamily {
    let family = this.#families.get(name)
    if (family && family.kind !== kind) throw invalidArgument('Family name already exists with different type')
    if (!family) {
      if (this.#families.size >= MOST_FAMILIES) throw invalidArgument(`there are ${MOST_FAMILIES} families already`)
      if (this.#collides(name, kind)) throw invalidArgument("a histogram's _count, _sum or _bucket would share a name")
      family = { name, kind, help, series: new Map(), holders: 0, forget: () => this.#families.delete(name) }
      this.#families.set(name, family)
    }
    family.holders++
    return family
  }

  /** A series holds its family. Its buckets are those of its first holder. */
  holdSeries(family: CustomFamily, { labels: pairs, buckets }: WireSeries): CustomSeries {
    const key = JSON.stringify(pairs)
    let series = family.series.get(key)
    if (!series) {
      if (this.#seriesCount >= MOST_SERIES) throw invalidArgument(`there are ${MOST_SERIES} custom series already`)
      const forget = (): void => {
        family.series.delete(key)
        this.#seriesCount--
        release(family)
      }
      const histogram = buckets ? new Histogram(buckets) : undefined
      series = { labels: Object.fromEntries(pairs), value: 0, histogram, holders: 0, forget }
      family.series.set(key, series)
      family.holders++
      this.#seriesCount++
    }
    series.holders++
    return series
  }

  read(): MetricFamily[] {
    return Array.from(this.#families.values(), ({ name, kind, help, series }) => {
      const values = Array.from(series.values(), (one) => [one.labels, one.histogram?.read() ?? one.value] as const)
      return { name, kind, help, series: values }
    })
  }

  #collides(name: string, kind: WireFamily['kind']): boolean {
    const stem = (full: string): string => full.replace(HISTOGRAM_SUFFIX, '')
    if (this.#families.get(stem(name))?.kind === 'histogram') return true
    return kind === 'histogram' && [...this.#families.keys()].some((other) => stem(other) === name)
  }
}

export function release(shared: Shared): void {
  if (--shared.holders === 0) shared.forget()
}
