// The server's own counts, and how far they moved under a load.
import type { Activity, ModelStatistics, ServerStatus } from '@consort/protocol'
import type { Pipeline } from './pipeline.ts'

const NONE = { succeeded: 0, queueUs: 0, totalUs: 0, rows: 0, executions: 0, cacheHits: 0 }
export type Counts = Readonly<typeof NONE>
type Named = Pick<Pipeline, 'name' | 'version'>

export class Counters {
  /** By `name:version`, with `/number` behind that for a step. A name has no slash. */
  readonly #counts = new Map<string, Counts>()

  static from(status: ServerStatus, statistics: readonly ModelStatistics[]): Counters {
    const counters = new Counters()
    for (const { name, version, loaded } of status.models) {
      if (!loaded) continue
      counters.#add(`${name}:${version}`, countsOf(loaded))
      for (const step of loaded.steps ?? []) counters.#add(`${name}:${version}/${step.number}`, countsOf(step))
    }
    for (const model of statistics) {
      counters.#add(`${model.name}:${model.version}`, {
        ...NONE,
        // `inference_count` lacks the rows of requests that failed or were cancelled, whose executions do count.
        rows: model.batch_stats.reduce((rows, batch) => rows + batch.batch_size * batch.compute_infer.count, 0),
        executions: model.execution_count,
        cacheHits: model.inference_stats.cache_hit.count,
      })
    }
    return counters
  }

  /** Adds what happened between two readings. */
  addChange(before: Counters, after: Counters): void {
    for (const [key, counts] of after.#counts) {
      this.#add(key, counts)
      this.#add(key, before.#counts.get(key) ?? NONE, -1)
    }
  }

  ofModel(model: Named): Counts {
    return this.#counts.get(keyOf(model)) ?? NONE
  }

  ofStep(ensemble: Named, number: number): Counts {
    return this.#counts.get(`${keyOf(ensemble)}/${number}`) ?? NONE
  }

  /** The models that answered, by `keyOf`, and how many. */
  calls(): [key: string, calls: number][] {
    return [...this.#counts].flatMap(([key, { succeeded }]) =>
      key.includes('/') || succeeded <= 0 ? [] : [[key, succeeded]],
    )
  }

  #add(key: string, more: Counts, sign = 1): void {
    const sum = { ...(this.#counts.get(key) ?? NONE) }
    for (const field of Object.keys(NONE) as (keyof Counts)[]) sum[field] += sign * more[field]
    this.#counts.set(key, sum)
  }
}

export function keyOf({ name, version }: Named): string {
  return `${name}:${version}`
}

/** Differs between two answers if one of the models was loaded anew, and so began to count again. */
export function loadsOf({ models }: ServerStatus, watched: readonly Named[]): string {
  const isWatched = (name: string) => watched.some((model) => model.name === name)
  return models.flatMap(({ name, loaded }) => (loaded && isWatched(name) ? loaded.load_id : [])).join()
}

function countsOf({ succeeded, queue_us, total_us }: Activity): Counts {
  return { ...NONE, succeeded, queueUs: queue_us, totalUs: total_us }
}
