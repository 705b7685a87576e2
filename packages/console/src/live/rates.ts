// The server reports totals. Rates and means are their differences over the last few seconds.
import type { Activity, LoadedStatus, ModelStatus, ServerStatus } from '@consort/protocol'

const WINDOW_US = 5_500_000

/** Rates need two samples, and means a call that succeeded between them. */
export interface Rates {
  readonly waiting: number
  readonly perSecond?: number
  readonly failedPerSecond?: number
  readonly latencyUs?: number
  readonly queueUs?: number
}

export interface StepRates extends Rates {
  readonly running: number
  /** Its part of the time that requests have spent in all the steps, from 0 to 1. */
  readonly share: number
}

export interface ModelRates extends Rates {
  readonly steps: ReadonlyMap<number, StepRates>
  /** The number of the step with the largest share. */
  readonly bottleneck?: number
}

export interface Sample {
  readonly nowUs: number
  readonly loaded: ReadonlyMap<string, LoadedStatus | undefined>
}

export const keyOf = ({ name, version }: ModelStatus): string => `${name}/${version ?? ''}`

/** Oldest first. */
export function withSample(samples: readonly Sample[], { now_us: nowUs, models }: ServerStatus): Sample[] {
  const recent = samples.filter((sample) => sample.nowUs < nowUs && nowUs - sample.nowUs <= WINDOW_US)
  return [...recent, { nowUs, loaded: new Map(models.map((model) => [keyOf(model), model.loaded])) }]
}

function between(before: Activity | undefined, now: Activity, elapsedUs: number): Rates {
  if (!before) return { waiting: now.waiting }
  const succeeded = now.succeeded - before.succeeded
  const mean = (us: number) => (succeeded > 0 ? us / succeeded : undefined)
  return {
    waiting: now.waiting,
    perSecond: (succeeded * 1e6) / elapsedUs,
    failedPerSecond: ((now.failed - before.failed) * 1e6) / elapsedUs,
    latencyUs: mean(now.total_us - before.total_us),
    queueUs: mean(now.queue_us - before.queue_us),
  }
}

export function ratesOf(samples: readonly Sample[], model: ModelStatus): ModelRates | undefined {
  const now = model.loaded
  if (!now) return undefined
  const key = keyOf(model)
  const earlier = samples.slice(0, -1).filter(({ loaded }) => {
    const then = loaded.get(key)
    return then?.load_id === now.load_id && then.succeeded <= now.succeeded && then.failed <= now.failed
  })
  const [before, previous] = [earlier[0]?.loaded.get(key), earlier.at(-1)?.loaded.get(key)]
  const elapsedUs = earlier[0] ? samples.at(-1)!.nowUs - earlier[0].nowUs : 0

  const steps = (now.steps ?? []).map((step, at) => {
    const [first, last] = [before?.steps?.[at], previous?.steps?.[at]]
    const rates = between(first, step, elapsedUs)
    // A step that is stuck finishes nothing, and so adds nothing to its totals: count the calls that stay in it.
    const stuck = last ? Math.min(step.waiting + step.running, last.waiting + last.running) : 0
    const spentUs = first && step.succeeded > first.succeeded ? step.total_us - first.total_us : stuck * elapsedUs
    return { number: step.number, rates: { ...rates, running: step.running }, spentUs }
  })
  const allUs = steps.reduce((sum, { spentUs }) => sum + spentUs, 0)
  // The time of a failed call is not counted, so beside a step that only fails any other would seem the slowest.
  const isKnown = allUs > 0 && steps.every(({ rates, spentUs }) => spentUs > 0 || !rates.failedPerSecond)
  const slowest = steps.length > 1 && isKnown ? steps.reduce((a, b) => (b.spentUs > a.spentUs ? b : a)) : undefined
  return {
    ...between(before, now, elapsedUs),
    steps: new Map(steps.map(({ number, rates, spentUs }) => [number, { ...rates, share: spentUs / (allUs || 1) }])),
    bottleneck: slowest?.number,
  }
}
