// One stretch of load, and the figures of several.
import { setMaxListeners } from 'node:events'
import { messageOf } from '@consort/tensor'
import { keepBusy, quantile, type Load } from './loop.ts'
import type { Figures } from './report.ts'

/** Does one request's work, and calls `onItem` for its answer or for each item of its stream. */
export type Request = (onItem: () => void) => Promise<void>

/** One way to do the work. */
export interface Way {
  readonly streams: boolean
  /** Gives a request that `signal` cancels. */
  until(signal: AbortSignal): Request
}

export interface Turn {
  elapsedMs: number
  /** The part of it in which this thread was at work. */
  busyMs: number
  sent: number
  items: number
  /** Streams that were cancelled, since they went on for too long. */
  cut: number
  /** To the answer, or to a stream's first item. */
  readonly latenciesMs: number[]
  /** How often each message came. */
  readonly errors: Map<string, number>
}

/** Messages may hold a number that differs every time. */
const MOST_MESSAGES = 5
const LEAST_GRACE_SECONDS = 1

/** Waits for the requests that are under way when the time is up, but for streams only as long again. Throws if `stop` aborts. */
export async function takeTurn(way: Way, load: Load, stop: AbortSignal): Promise<Turn> {
  const turn: Turn = { elapsedMs: 0, busyMs: 0, sent: 0, items: 0, cut: 0, latenciesMs: [], errors: new Map() }
  const tooLong = new AbortController()
  const cutAfterMs = 1000 * (load.seconds + Math.max(load.seconds, LEAST_GRACE_SECONDS))
  const timer = way.streams ? setTimeout(() => tooLong.abort(), cutAfterMs) : undefined
  const signal = AbortSignal.any([stop, tooLong.signal])
  setMaxListeners(0, signal)
  const request = way.until(signal)

  async function timed(): Promise<void> {
    const sentMs = performance.now()
    let items = 0
    let latencyMs = 0
    turn.sent++
    try {
      await request(() => {
        if (items++ === 0) latencyMs = performance.now() - sentMs
      })
    } catch (error) {
      stop.throwIfAborted()
      if (!signal.aborted) return count(turn.errors, messageOf(error), 1)
      turn.cut++
    }
    turn.items += items
    if (items > 0) turn.latenciesMs.push(latencyMs)
  }

  const before = performance.eventLoopUtilization()
  turn.elapsedMs = await keepBusy(timed, load).finally(() => clearTimeout(timer))
  turn.busyMs = performance.eventLoopUtilization(before).utilization * turn.elapsedMs
  return turn
}

export function figuresOf(turns: readonly Turn[]): Figures {
  const total = (field: Exclude<keyof Turn, 'errors' | 'latenciesMs'>) =>
    turns.reduce((sum, turn) => sum + turn[field], 0)
  const latenciesMs = turns.flatMap((turn) => turn.latenciesMs)
  const errors = new Map<string, number>()
  for (const turn of turns) for (const [message, times] of turn.errors) count(errors, message, times)
  const at = (share: number) => (latenciesMs.length > 0 ? quantile(latenciesMs, share) : null)
  return {
    requests: total('sent'),
    failed: [...errors.values()].reduce((sum, times) => sum + times, 0),
    cut_short: total('cut'),
    seconds: total('elapsedMs') / 1000,
    per_second: (1000 * total('items')) / total('elapsedMs'),
    p50_ms: at(0.5),
    p99_ms: at(0.99),
    client_busy: total('busyMs') / total('elapsedMs'),
    errors: [...errors].map(([message, times]) => ({ message, count: times })),
  }
}

function count(errors: Map<string, number>, message: string, times: number): void {
  const key = errors.has(message) || errors.size < MOST_MESSAGES ? message : 'other errors'
  errors.set(key, (errors.get(key) ?? 0) + times)
}
