import { tagLabels } from '@consort/config'
import type { Distribution, Labels, MetricFamily } from '@consort/protocol'
import type { ModelVersion } from '../model-version.ts'

type Value = number | Distribution | undefined

/** Makes families that have a series for each of `rows` that has a value. */
export function familiesOver<Row extends { readonly labels: Labels }>(rows: readonly Row[]) {
  return (kind: MetricFamily['kind'], name: string, help: string, read: (row: Row) => Value): MetricFamily => {
    const series = rows.flatMap((row) => {
      const value = read(row)
      return value === undefined ? [] : [[row.labels, value] as const]
    })
    return { name, kind, help, series }
  }
}

export function labelsOf({ config, version }: ModelVersion): Labels {
  return { ...tagLabels(config), model: config.name, version: String(version) }
}
