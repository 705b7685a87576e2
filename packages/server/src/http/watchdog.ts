import type { Socket } from 'node:net'
import { lookPeriodMs } from '../limits.ts'
import { handleOf } from './binding.ts'

/** Tells how long no byte has moved on a socket. It looks now and then, so a request pays nothing for it. */
export function watchSocket(
  socket: Socket,
  precisionMs: number,
  onLook: (silentMs: number, periodMs: number) => void,
): void {
  const periodMs = lookPeriodMs(precisionMs)
  let moved = 0
  // Counted in looks, so that the time for which the thread was busy is not held against a client.
  let silentMs = 0
  const timer = setInterval(() => {
    const before = moved
    moved = socket.bytesRead + socket.bytesWritten - (handleOf(socket)?.writeQueueSize ?? 0)
    silentMs = moved === before ? silentMs + periodMs : 0
    onLook(silentMs, periodMs)
  }, periodMs)
  socket.on('close', () => clearInterval(timer))
}
