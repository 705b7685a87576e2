// Drops calls whose clients stop or dawdle in the middle of a request, or stop reading.
import type { Http2Session } from 'node:http2'
import type { FrontOptions } from '../front.ts'
import { DRIP, DRIPPED } from '../limits.ts'
import type { Call } from './call.ts'

const CHECKS_PER_TIMEOUT = 4

const pinged = new WeakSet<Http2Session>()

/** Watches until the timer is cleared. */
export function watchStalls(calls: ReadonlySet<Call>, { stallTimeoutMs, log }: FrontOptions): NodeJS.Timeout {
  const marks = new WeakMap<Call, { readonly wait: string; quietChecks: number }>()
  const strides = new WeakMap<Call, { readonly stride: string; checks: number }>()
  const drips = (call: Call): boolean => {
    const { stride } = call
    const mark = strides.get(call)
    if (mark && mark.stride === stride) return ++mark.checks >= DRIP.stalls * CHECKS_PER_TIMEOUT
    if (stride === undefined) strides.delete(call)
    else strides.set(call, { stride, checks: 0 })
    return false
  }
  const check = (): void => {
    for (const call of calls) {
      if (drips(call)) {
        log.warn({ peer: call.peer }, `dropped a call whose client ${DRIPPED}`)
        call.finish({ code: 'DEADLINE_EXCEEDED', message: `the client ${DRIPPED}` })
      }
      const { wait } = call
      const mark = marks.get(call)
      if (wait === undefined) marks.delete(call)
      else if (wait !== mark?.wait) marks.set(call, { wait, quietChecks: 0 })
      else if (++mark.quietChecks < CHECKS_PER_TIMEOUT) nudge(call.session)
      else {
        log.warn({ peer: call.peer }, 'dropped a call whose client had stalled (--stall-timeout-secs)')
        call.reset()
      }
    }
  }
  return setInterval(check, stallTimeoutMs / CHECKS_PER_TIMEOUT).unref()
}

/**
 * gRPC's C library, which Triton's clients use, buffers megabytes. Until half of that is read, it reports its progress
 * only when it has something else to send, such as the answer to a ping.
 */
function nudge(session: Http2Session | undefined): void {
  if (!session || session.closed || session.destroyed || pinged.has(session)) return
  pinged.add(session)
  session.ping(() => pinged.delete(session))
}
