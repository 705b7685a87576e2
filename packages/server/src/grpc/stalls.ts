// Drops calls whose clients stop in the middle of a request, or stop reading.
import type { Http2Session } from 'node:http2'
import type { FrontOptions } from '../front.ts'
import type { Call } from './call.ts'

const CHECKS_PER_TIMEOUT = 4

const pinged = new WeakSet<Http2Session>()

/** Watches until the timer is cleared. */
export function watchStalls(calls: ReadonlySet<Call>, { stallTimeoutMs, log }: FrontOptions): NodeJS.Timeout {
  const marks = new WeakMap<Call, { readonly wait: string; quietChecks: number }>()
  const check = (): void => {
    for (const call of calls) {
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
