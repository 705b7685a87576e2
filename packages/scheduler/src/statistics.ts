import type { Duration, ModelStatistics } from '@consort/protocol'

/** Where an execution's time went: preparing inputs, in the model, and storing outputs. */
export interface ComputeTimes {
  readonly inputUs: number
  readonly inferUs: number
  readonly outputUs: number
}

export const NO_COMPUTE: ComputeTimes = { inputUs: 0, inferUs: 0, outputUs: 0 }

export function addTimes(a: ComputeTimes, b: ComputeTimes): ComputeTimes {
  return { inputUs: a.inputUs + b.inputUs, inferUs: a.inferUs + b.inferUs, outputUs: a.outputUs + b.outputUs }
}

export function totalUs({ inputUs, inferUs, outputUs }: ComputeTimes): number {
  return inputUs + inferUs + outputUs
}

class ComputeTally {
  count = 0
  #inputUs = 0
  #inferUs = 0
  #outputUs = 0

  add(times: ComputeTimes): void {
    this.count++
    this.#inputUs += times.inputUs
    this.#inferUs += times.inferUs
    this.#outputUs += times.outputUs
  }

  report(): Record<`compute_${'input' | 'infer' | 'output'}`, Duration> {
    return {
      compute_input: duration(this.count, this.#inputUs),
      compute_infer: duration(this.count, this.#inferUs),
      compute_output: duration(this.count, this.#outputUs),
    }
  }
}

/** The counters of one model version, with Triton's meanings. */
export class Statistics {
  readonly #successes = new ComputeTally()
  readonly #executionsByRows = new Map<number, ComputeTally>()
  #successUs = 0
  #queueUs = 0
  #rows = 0
  #failures = 0
  #failureUs = 0
  #lastUs: number | undefined
  readonly #hits = { count: 0, us: 0 }
  readonly #misses = { count: 0, us: 0 }

  /** A request is charged the whole compute time of its batch. */
  recordSuccess(rows: number, arrivalUs: number, nowUs: number, queueUs: number, compute: ComputeTimes): void {
    this.#successes.add(compute)
    this.#successUs += nowUs - arrivalUs
    this.#queueUs += queueUs
    this.#rows += rows
    this.#lastUs = nowUs
  }

  /** A success that neither waited nor computed. */
  recordCacheHit(arrivalUs: number, nowUs: number, lookupUs: number): void {
    this.#hits.count++
    this.#hits.us += lookupUs
    this.#successUs += nowUs - arrivalUs
    this.#lastUs = nowUs
  }

  /** For a request that has been counted as a success. The time is that of its lookup and its insertion. */
  recordCacheMiss(us: number): void {
    this.#misses.count++
    this.#misses.us += us
    this.#successUs += us
  }

  recordFailure(arrivalUs: number, nowUs: number): void {
    this.#failures++
    this.#failureUs += nowUs - arrivalUs
    this.#lastUs = nowUs
  }

  recordExecution(rows: number, compute: ComputeTimes): void {
    let tally = this.#executionsByRows.get(rows)
    if (!tally) this.#executionsByRows.set(rows, (tally = new ComputeTally()))
    tally.add(compute)
  }

  /** `clockOriginMs` is the time since the epoch at which the clock read zero. */
  report(name: string, version: number, clockOriginMs: number): ModelStatistics {
    const executions = [...this.#executionsByRows].sort(([a], [b]) => a - b)
    return {
      name,
      version: String(version),
      last_inference: this.#lastUs === undefined ? 0 : Math.round(clockOriginMs + this.#lastUs / 1000),
      inference_count: this.#rows,
      execution_count: executions.reduce((sum, [, tally]) => sum + tally.count, 0),
      inference_stats: {
        success: duration(this.#successes.count + this.#hits.count, this.#successUs),
        fail: duration(this.#failures, this.#failureUs),
        queue: duration(this.#successes.count + this.#hits.count, this.#queueUs),
        ...this.#successes.report(),
        cache_hit: duration(this.#hits.count, this.#hits.us),
        cache_miss: duration(this.#misses.count, this.#misses.us),
      },
      response_stats: {},
      batch_stats: executions.map(([rows, tally]) => ({ batch_size: rows, ...tally.report() })),
      memory_usage: [],
    }
  }
}

function duration(count: number, us: number): Duration {
  return { count, ns: Math.round(us * 1000) }
}
