import { keepBusy, quantile, type Load } from '../packages/cli/dist/bench/loop.js'

export { quantile, type Load }

export interface Sample {
  readonly perSecond: number
  readonly p50Ms: number
  readonly p99Ms: number
}

/** How long and how often to measure. */
export interface Schedule {
  readonly seconds: number
  readonly rounds: number
  /** The most seconds that a warm-up takes. */
  readonly warmUp: number
}

export type Contender = (load: Load) => Promise<Sample>

/** One for latency, many for throughput. */
export const CONNECTIONS = [1, 32] as const

const RISE = 1.05
const LEVEL_RUNS = 2
/** V8 goes on compiling for about this many requests, and noise can hide that the rate is still rising. */
const WARM_AFTER_REQUESTS = 15_000
/** Below this rate, the time goes to the models and not to the server's code. */
const MODEL_BOUND_PER_SECOND = 200

/** Runs of a second, until two in a row fail to beat the best by 5% and, if it is quick, it has served enough. */
export async function warmUp(run: Contender, connections: number, schedule: Schedule): Promise<void> {
  let best = 0
  for (let seconds = 0, level = 0, served = 0; seconds < schedule.warmUp; seconds++) {
    const { perSecond } = await run({ connections, seconds: 1 })
    level = perSecond > RISE * best ? 0 : level + 1
    best = Math.max(best, perSecond)
    served += perSecond
    if (level >= LEVEL_RUNS && (served >= WARM_AFTER_REQUESTS || best < MODEL_BOUND_PER_SECOND)) return
  }
}

/**
 * Gives each contender's median figures, for each number of connections. A machine's speed drifts, so the contenders
 * take turns within every round, and only their ratios mean much.
 */
export async function compare(
  contenders: readonly Contender[],
  schedule: Schedule,
  connectionCounts: readonly number[] = CONNECTIONS,
) {
  for (const run of contenders) await warmUp(run, Math.max(...connectionCounts), schedule)
  const results: { connections: number; samples: Sample[] }[] = []
  for (const connections of connectionCounts) {
    const taken = contenders.map((): Sample[] => [])
    // A latency needs fewer requests than a rate does.
    const seconds = connections < Math.max(...connectionCounts) ? Math.ceil(schedule.seconds / 2) : schedule.seconds
    for (let round = 0; round < schedule.rounds; round++) {
      for (const [index, run] of contenders.entries()) taken[index]!.push(await run({ connections, seconds }))
    }
    results.push({ connections, samples: taken.map(medianSample) })
  }
  return results
}

/** Each connection sends its next request as soon as the last one is answered. */
export async function closedLoop(request: () => Promise<void>, load: Load): Promise<Sample> {
  const latenciesMs: number[] = []
  const elapsedMs = await keepBusy(async () => {
    const sent = performance.now()
    await request()
    latenciesMs.push(performance.now() - sent)
  }, load)
  const perSecond = (1000 * latenciesMs.length) / elapsedMs
  return { perSecond, p50Ms: quantile(latenciesMs, 0.5), p99Ms: quantile(latenciesMs, 0.99) }
}

function medianSample(samples: readonly Sample[]): Sample {
  const median = (figure: keyof Sample) =>
    quantile(
      samples.map((sample) => sample[figure]),
      0.5,
    )
  return { perSecond: median('perSecond'), p50Ms: median('p50Ms'), p99Ms: median('p99Ms') }
}
