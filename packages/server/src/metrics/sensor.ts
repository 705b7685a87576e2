import type { MetricFamily } from '@consort/protocol'

/** Measures the machine at intervals, so that a scrape waits for nothing. */
export interface Sensor {
  /** Never throws. */
  sample(): void | Promise<void>
  read(): MetricFamily[]
  stop?(): void
}

export function gauge(name: string, help: string, value: number | undefined): MetricFamily {
  return { name, kind: 'gauge', help, series: value === undefined ? [] : [[{}, value]] }
}

export function counter(name: string, help: string, value: number | undefined): MetricFamily {
  return { ...gauge(name, help, value), kind: 'counter' }
}
