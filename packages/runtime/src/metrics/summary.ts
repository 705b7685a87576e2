import { createHistogram, type RecordableHistogram } from 'node:perf_hooks'
import type { Distribution } from '@consort/protocol'
import type { Clock } from '@consort/scheduler'

const HALF_WINDOW_US = 30_000_000
/** Two figures keep a quantile within 1% of a value that was seen. */
const newHistogram = (): RecordableHistogram => createHistogram({ figures: 2 })

/** The count and sum of all durations, and the quantiles of those of the last 30 to 60 seconds. */
export class Summary {
  readonly #clock: Clock
  #count = 0
  #sumUs = 0
  /** In nanoseconds. Both hear every value, and they are emptied in turn. The older is first. */
  #windows: RecordableHistogram[] | undefined
  #period = 0

  constructor(clock: Clock) {
    this.#clock = clock
  }

  observe(us: number): void {
    this.#count++
    this.#sumUs += us
    this.#windows ??= [newHistogram(), newHistogram()]
    this.#age()
    for (const window of this.#windows) window.record(Math.max(Math.round(us * 1000), 1))
  }

  read(quantiles: readonly number[]): Distribution {
    this.#age()
    const window = this.#windows?.[0]
    const valueAt = (quantile: number): number =>
      window?.count ? Math.round((quantile === 0 ? window.min : window.percentile(quantile * 100)) / 1000) : NaN
    const points = quantiles.map((quantile) => [quantile, valueAt(quantile)] as const)
    return { count: this.#count, sum: Math.round(this.#sumUs), points }
  }

  #age(): void {
    const period = Math.floor(this.#clock.nowUs() / HALF_WINDOW_US)
    for (let turns = Math.min(period - this.#period, 2); turns > 0; turns--) this.#windows?.reverse()[1]!.reset()
    this.#period = period
  }
}
