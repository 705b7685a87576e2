// A client resets each call that it cancels or whose deadline passes. By default, Node fails the whole connection after
// 1,000 resets and then 33 a second, and the connection's other calls get INTERNAL.
import { constants, type Http2Session, type ServerHttp2Stream } from 'node:http2'
import { STATUS } from './status.ts'

/** A reset call costs no more than any other, since its work is cancelled. */
export const RESET_OPTIONS = { streamResetBurst: 1_000_000, streamResetRate: 100_000 }

const [MAJOR = 0, MINOR = 0] = process.versions.node.split('.').map(Number)
const HAS_RESET_OPTIONS = MAJOR > 22 || (MAJOR === 22 && MINOR >= 10)
/** Half of Node's burst, which leaves room for the calls that are still open. */
const RETIRE_AT = { burst: 500, perMs: 0.03 }

/** On a Node that lacks the options, the client is sent to a new connection before this one reaches the limit. */
export function limitResets(session: Http2Session, retire: () => void): void {
  if (HAS_RESET_OPTIONS) return
  let resets = 0
  let countedMs = 0
  function onClose(this: ServerHttp2Stream): void {
    // Node also counts a reset that arrives after the server has ended the call at its deadline.
    const status = (this.sentTrailers ?? this.sentHeaders)?.['grpc-status']
    if (this.rstCode === constants.NGHTTP2_NO_ERROR && status !== STATUS.DEADLINE_EXCEEDED) return
    const nowMs = performance.now()
    resets = Math.max(resets - (nowMs - countedMs) * RETIRE_AT.perMs, 0) + 1
    countedMs = nowMs
    if (resets > RETIRE_AT.burst) retire()
  }
  session.on('stream', (stream) => stream.on('close', onClose))
}
