// grpc-js has its own, but Node refuses to ping a connection that is draining, and grpc-js then cuts off its calls.
import type { Http2Session } from 'node:http2'
import type { GrpcOptions } from './options.ts'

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
