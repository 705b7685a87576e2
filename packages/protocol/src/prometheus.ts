// Prometheus's text format, 0.0.4. Client libraries want a family's labels and buckets fixed; here each model has a say.

export type Labels = Readonly<Record<string, string>>

export interface Distribution {
  readonly count: number
  readonly sum: number
  /** A histogram's bounds, each with how many values were at most that; or a summary's quantiles and their values. */
  readonly points: readonly (readonly [at: number, value: number])[]
}

export type Series = readonly [labels: Labels, value: number | Distribution]

export interface MetricFamily {
  readonly name: string
  readonly kind: 'counter' | 'gauge' | 'histogram' | 'summary'
  readonly help: string
  readonly series: readonly Series[]
}

export const METRICS_CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8'

/** Names are taken to be valid. A family with no series is left out. */
export function formatMetrics(families: readonly MetricFamily[]): string {
  let text = ''
  for (const { name, kind, help, series } of families) {
    if (series.length > 0) text += `# HELP ${name} ${escape(help, /[\\\n]/g)}\n# TYPE ${name} ${kind}\n`
    for (const [labels, value] of series) {
      // In Triton's order, for scripts that search the text.
      const pairs = Object.keys(labels)
        .sort()
        .map((key) => `${key}="${escape(labels[key]!, /[\\\n"]/g)}"`)
      if (typeof value === 'number') {
        text += line(name, pairs, value)
        continue
      }
      text += line(`${name}_count`, pairs, value.count) + line(`${name}_sum`, pairs, value.sum)
      const [suffix, label] = kind === 'summary' ? ['', 'quantile'] : ['_bucket', 'le']
      const points = kind === 'summary' ? value.points : [...value.points, [Infinity, value.count]]
      for (const [at, amount] of points) text += line(name + suffix, [...pairs, `${label}="${number(at)}"`], amount)
    }
  }
  return text
}

/** Counts values into buckets. */
export class Histogram {
  readonly bounds: readonly number[]
  /** Not cumulative. The last is for values above every bound. */
  readonly counts: number[]
  sum = 0

  /** `bounds` are finite and ascend. */
  constructor(bounds: readonly number[]) {
    this.bounds = bounds
    this.counts = new Array<number>(bounds.length + 1).fill(0)
  }

  observe(value: number): void {
    let bucket = 0
    while (value > (this.bounds[bucket] ?? Infinity)) bucket++
    this.counts[bucket]!++
    this.sum += value
  }

  read(): Distribution {
    let count = 0
    const points = this.bounds.map((bound, bucket) => [bound, (count += this.counts[bucket]!)] as const)
    return { count: count + this.counts.at(-1)!, sum: this.sum, points }
  }
}

function line(name: string, pairs: readonly string[], value: number): string {
  return `${name}${pairs.length > 0 ? `{${pairs.join()}}` : ''} ${number(value)}\n`
}

function number(value: number): string {
  return value === Infinity ? '+Inf' : value === -Infinity ? '-Inf' : String(value)
}

function escape(text: string, special: RegExp): string {
  return text.replace(special, (character) => (character === '\n' ? '\\n' : `\\${character}`))
}
