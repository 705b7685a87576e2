// How long a connection lives.
import type { Http2Session } from 'node:http2'
import { expireIn, HEAD_TIMEOUT_MS, IDLE_TIMEOUT_MS, lookPeriodMs } from '../limits.ts'
import type { Seats } from '../seats.ts'
import { LONGEST_TIMER_MS } from './deadline.ts'
import type { GrpcOptions } from './options.ts'

/** So that connections that were made together do not all come back together. */
const AGE_JITTER = 0.1

/** Node refuses to ping a connection that is draining, so such a one is left to finish its calls. */
export function keepAlive(session: Http2Session, { keepaliveTimeMs, keepaliveTimeoutMs }: GrpcOptions): void {
  if (keepaliveTimeMs === undefined) return
  const ping = () => {
    if (session.closed || session.destroyed) return
    if (keepaliveTimeoutMs !== undefined) timer = expireIn(keepaliveTimeoutMs, () => session.destroy())
    session.ping((error) => {
      timer.cancel()
      if (!error) timer = expireIn(keepaliveTimeMs, ping)
    })
  }
  let timer = expireIn(keepaliveTimeMs, ping)
  session.once('close', () => timer.cancel())
}

export function limitAge(
  session: Http2Session,
  { maxConnectionAgeMs, maxConnectionAgeGraceMs }: GrpcOptions,
  retire: () => void,
): void {
  if (maxConnectionAgeMs === undefined) return
  const onAge = () => {
    if (maxConnectionAgeGraceMs !== undefined)
      timer = setTimeout(() => session.destroy(), maxConnectionAgeGraceMs).unref()
    retire()
  }
  const ageMs = maxConnectionAgeMs * (1 + AGE_JITTER * (2 * Math.random() - 1))
  let timer = setTimeout(onAge, Math.min(ageMs, LONGEST_TIMER_MS)).unref()
  session.once('close', () => clearTimeout(timer))
}

/** Closes a connection that has no call for long, or that never speaks. Clients connect again when they need to. */
export function limitIdleness(session: Http2Session, { stallTimeoutMs }: GrpcOptions, seats: Seats): void {
  const periodMs = lookPeriodMs(stallTimeoutMs)
  let limitMs = HEAD_TIMEOUT_MS
  let idleMs = 0
  let streams = 0
  const onClose = () => streams--
  session.once('remoteSettings', () => (limitMs = IDLE_TIMEOUT_MS))
  session.on('stream', (stream) => {
    idleMs = 0
    streams++
    stream.on('close', onClose)
  })
  const timer = setInterval(() => {
    if (streams > 0 || (idleMs += periodMs) <= (seats.isFull ? Math.min(stallTimeoutMs, limitMs) : limitMs)) return
    // A client that reads nothing never answers the GOAWAY.
    if (session.closed) session.destroy()
    else session.close()
  }, periodMs).unref()
  session.once('close', () => clearInterval(timer))
}
