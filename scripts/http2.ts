import type { Http2Session } from 'node:http2'
import { setImmediate } from 'node:timers/promises'

/**
 * Ends a client's connection on a later turn. Within one of its events, or a promise that one has settled, Node 20 frees
 * the stream that it is still reading, and so corrupts the heap.
 */
export async function hangUp(session: Http2Session): Promise<void> {
  await setImmediate()
  session.destroy()
}
