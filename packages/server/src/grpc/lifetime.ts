// How long a connection lives.
import type { Http2Session } from 'node:http2'
import { LONGEST_TIMER_MS } from './deadline.ts'
import type { GrpcOptions } from './options.ts'

/** So that connections that were made together do not all come back together. */
const AGE_JITTER = 0.1

/** Node refuses to ping a connection that is draining, so such a one is left to finish its calls. */
export function keepAlive(session: Http2Session, { keepaliveTimeMs, keepaliveTimeoutMs }: GrpcOptions): void {
  if (keepaliveTimeMs === undefined) return
  const ping = () => {
    if (session.closed || session.destroyed) return
    if (keepaliveTimeoutMs !== undefined) timer = setTimeout(() => session.destroy(), keepaliveTimeoutMs).unref()
    session.ping((error) => {
      clearTimeout(timer)
      if (!error) timer = setTimeout(ping, keepaliveTimeMs).unref()
    })
  }
  let timer = setTimeout(ping, keepaliveTimeMs).unref()
  session.once('close', () => clearTimeout(timer))
}

export function limitAge(session: Http2Session, { maxConnectionAgeMs, maxConnectionAgeGraceMs }: GrpcOptions): void {
  if (maxConnectionAgeMs === undefined) return
  const retire = () => {
    if (maxConnectionAgeGraceMs !== undefined)
      timer = setTimeout(() => session.destroy(), maxConnectionAgeGraceMs).unref()
    session.close()
  }
  const ageMs = maxConnectionAgeMs * (1 + AGE_JITTER * (2 * Math.random() - 1))
  let timer = setTimeout(retire, Math.min(ageMs, LONGEST_TIMER_MS)).unref()
  session.once('close', () => clearTimeout(timer))
}
