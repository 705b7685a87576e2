import type { Duration, ModelStatistics } from '@consort/protocol'
import type { ErrorCode } from '@consort/tensor'
import { duration, ResponseTallies, Tally } from './response-statistics.ts'

/** Where an execution's time went: preparing inputs, in the model, and storing outputs. */
export interface ComputeTimes {
  readonly inputUs: number
  readonly inferUs: number
  readonly outputUs: number
  /** Set if its batch failed, and they include running its requests again one by one. */
  readonly wasRetried?: boolean
}

export const NO_COMPUTE: ComputeTimes = { inputUs: 0, inferUs: 0, outputUs: 0 }

export function addTimes(a: ComputeTimes, b: ComputeTimes): ComputeTimes {
  return { inputUs: a.inputUs + b.inputUs, inferUs: a.inferUs + b.inferUs, outputUs: a.outputUs + b.outputUs }
}

export function totalUs({ inputUs, inferUs, outputUs }: ComputeTimes): number {
  return inputUs + inferUs + outputUs
}

export type FailureReason = 'REJECTED' | 'CANCELED' | 'BACKEND' | 'OTHER'

/** For a call that failed before its model ran it. */
export function reasonOf(code: ErrorCode): FailureReason {
  return code === 'CANCELLED' ? 'CANCELED' : code === 'UNAVAILABLE' ? 'REJECTED' : 'OTHER'
}

/** Hears each request's times, for what sums cannot give. */
export interface LatencyObserver {
  succeeded(requestUs: number, queueUs: number, compute: ComputeTimes): void
  cacheHit(requestUs: number, lookupUs: number): void
  cacheMissed(us: number): void
  /** Only for a decoupled model or ensemble. The time is since the request arrived. */
  firstResponse(us: number): void
}

class ComputeTally {
  count = 0
  #inputUs = 0
  #inferUs = 0
  #outputUs = 0

  add(times: ComputeTimes, count = 1): void {
    this.count += count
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
  /** The calls that have arrived and that nothing has started on. */
  pending = 0
  /** The batches that failed, and whose requests ran again one by one. */
  retriedBatches = 0
  readonly failures: Record<FailureReason, number> = { REJECTED: 0, CANCELED: 0, BACKEND: 0, OTHER: 0 }
  readonly responses = new ResponseTallies()
  /** Set only if summaries or histograms are wanted. */
  readonly observer: LatencyObserver | undefined
  readonly #successes = new ComputeTally()
  readonly #executionsByRows = new Map<number, ComputeTally>()
  #successUs = 0
  #queueUs = 0
  #rows = 0
  #failureUs = 0
  #lastUs: number | undefined
  readonly #hits = new Tally()
  readonly #misses = new Tally()

  constructor(observer?: LatencyObserver) {
    this.observer = observer
  }

  /** A request is charged the whole compute time of its batch. */
  recordSuccess(rows: number, arrivalUs: number, nowUs: number, queueUs: number, compute: ComputeTimes): void {
    this.#successes.add(compute)
    this.#successUs += nowUs - arrivalUs
    this.#queueUs += queueUs
    this.#rows += rows
    this.#lastUs = nowUs
    this.observer?.succeeded(nowUs - arrivalUs, queueUs, compute)
  }

  /** A success that neither waited nor computed. */
  recordCacheHit(arrivalUs: number, nowUs: number, lookupUs: number): void {
    this.#hits.add(lookupUs)
    this.observer?.cacheHit(nowUs - arrivalUs, lookupUs)
    this.#successUs += nowUs - arrivalUs
    this.#lastUs = nowUs
  }

  /** For a request that has been counted as a success. The time is that of its lookup and its insertion. */
  recordCacheMiss(us: number): void {
    this.#misses.add(us)
    this.observer?.cacheMissed(us)
    this.#successUs += us
  }

  recordFailure(arrivalUs: number, nowUs: number, reason: FailureReason): void {
    this.failures[reason]++
    this.#failureUs += nowUs - arrivalUs
    this.#lastUs = nowUs
  }

  /** A `count` of 0 adds the times of an execution that has been counted. */
  recordExecution(rows: number, compute: ComputeTimes, count = 1): void {
    let tally = this.#executionsByRows.get(rows)
    if (!tally) this.#executionsByRows.set(rows, (tally = new ComputeTally()))
    tally.add(compute, count)
  }

  totals(): Pick<ModelStatistics, 'inference_count' | 'execution_count' | 'inference_stats'> {
    const failures = Object.values(this.failures).reduce((sum, count) => sum + count)
    return {
      inference_count: this.#rows,
      execution_count: [...this.#executionsByRows.values()].reduce((sum, tally) => sum + tally.count, 0),
      inference_stats: {
        success: duration(this.#successes.count + this.#hits.count, this.#successUs),
        fail: duration(failures, this.#failureUs),
        queue: duration(this.#successes.count + this.#hits.count, this.#queueUs),
        ...this.#successes.report(),
        cache_hit: duration(this.#hits.count, this.#hits.us),
        cache_miss: duration(this.#misses.count, this.#misses.us),
      },
    }
  }

  /** `clockOriginMs` is the time since the epoch at which the clock read zero. */
  report(name: string, version: number, clockOriginMs: number): ModelStatistics {
    const executions = [...this.#executionsByRows].sort(([a], [b]) => a - b)
    return {
      name,
      version: String(version),
      last_inference: this.#lastUs === undefined ? 0 : Math.round(clockOriginMs + this.#lastUs / 1000),
      ...this.totals(),
      response_stats: this.responses.report(),
      batch_stats: executions.map(([rows, tally]) => ({ batch_size: rows, ...tally.report() })),
      memory_usage: [],
    }
  }
}
