import { messageOf } from '@consort/tensor'
import { release, type CustomFamily, type CustomMetrics, type CustomSeries } from './custom-metrics.ts'
import type { MetricQuestion, MetricUpdate, WireMeasure } from './protocol.ts'

/** One process's share in the custom metrics, by the numbers that it gave them. */
export class MetricHolder {
  readonly #metrics: CustomMetrics
  readonly #held = new Map<number, CustomFamily | CustomSeries>()

  constructor(metrics: CustomMetrics) {
    this.#metrics = metrics
  }

  answer(question: MetricQuestion): WireMeasure {
    const id = question[1]
    try {
      if (question[0] === 'value') return { value: String(this.#series(id).value) }
      if (this.#held.has(id)) throw new Error(`metric ${id} is declared twice`)
      if (question[0] === 'family') {
        this.#held.set(id, this.#metrics.holdFamily(question[2]))
        return {}
      }
      const series = this.#metrics.holdSeries(this.#held.get(question[2]) as CustomFamily, question[3])
      this.#held.set(id, series)
      return { buckets: series.histogram?.bounds.map(String) }
    } catch (error) {
      return { error: messageOf(error) }
    }
  }

  update(updates: readonly MetricUpdate[], released: readonly number[]): void {
    for (const [id, replaces, amount, counts] of updates) {
      const series = this.#series(id)
      const { histogram } = series
      if (histogram) {
        histogram.sum += amount
        counts!.forEach((count, bucket) => (histogram.counts[bucket]! += count))
      } else {
        series.value = replaces ? amount : series.value + amount
      }
    }
    for (const id of released) {
      release(this.#held.get(id)!)
      this.#held.delete(id)
    }
  }

  /** For when the process has ended. */
  releaseAll(): void {
    this.update([], [...this.#held.keys()])
  }

  #series(id: number): CustomSeries {
    return this.#held.get(id) as CustomSeries
  }
}
