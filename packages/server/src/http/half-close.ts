// A client that has left and one that has only closed its sending half both send a FIN. Only the first answers further
// bytes with a reset, which fails the write after them and closes the socket. So a response that is due is probed.
import type { Socket } from 'node:net'
import type { Exchange } from './exchange.ts'

/** A FIN that follows its request so closely is nearly always a half-close, whose client is then spared the probes. */
const PROMPT_MS = 10
const PATIENCE_MS = 1000

/** `exchanges` are the socket's unfinished ones, oldest first, and `silentMs` is the time from its last request to its FIN. */
export function closeIfClientLeft(socket: Socket, exchanges: readonly Exchange[], silentMs: number): void {
  // HTTP/1.0 has no interim response to probe with, so the time alone decides.
  if (exchanges[0]?.request.httpVersion === '1.0' && silentMs > PATIENCE_MS) return void socket.destroy()
  const probe = (nextMs: number): void => {
    if (socket.destroyed || exchanges.length === 0) return
    exchanges[0]!.probe()
    setTimeout(probe, nextMs, 4 * nextMs).unref()
  }
  setTimeout(probe, silentMs < PROMPT_MS ? PATIENCE_MS : 0, 2).unref()
}
