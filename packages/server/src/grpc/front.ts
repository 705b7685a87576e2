import { once } from 'node:events'
import type { Socket } from 'node:net'
import type { InferenceService } from '@consort/runtime'
import { createListener } from '../access/listener.ts'
import type { Front } from '../front.ts'
import { addressOf, listenOnAll } from '../listen.ts'
import { Call } from './call.ts'
import { methodAt } from './methods.ts'
import type { GrpcOptions } from './options.ts'
import { createGrpcServer } from './server.ts'
import { watchStalls } from './stalls.ts'

/** How long clients get for hanging up after the last call has ended. An idle one may not be reading at all. */
const LINGER_MS = 500

export async function startGrpc(service: InferenceService, options: GrpcOptions): Promise<Front> {
  const context = { service, options }
  const calls = new Set<Call>()
  const sockets = new Set<Socket>()
  let closed: Promise<unknown> | undefined

  const hangUp = () => sockets.forEach((socket) => socket.destroy())
  const lingerIfIdle = () => {
    if (closed && calls.size === 0) setTimeout(hangUp, LINGER_MS).unref()
  }
  const forget = (call: Call) => {
    calls.delete(call)
    lingerIfIdle()
  }
  const server = createGrpcServer(options, (stream, headers, socket) => {
    const call = new Call(context, stream, headers, socket, forget)
    calls.add(call)
    const { api, method } = methodAt(headers[':path'])
    call.start(api, method)
    if (closed) call.shutDown()
  })
  // The sockets are ours, so that both fronts listen alike.
  const accept = (socket: Socket) => {
    sockets.add(socket.on('close', () => sockets.delete(socket)))
    server.accept(socket)
  }
  const listeners = await listenOnAll(
    () => createListener(options, 'h2', accept),
    options.hosts,
    options.port,
    options.log,
    options.reusePort,
  )
  const stallWatch = watchStalls(calls, options)

  const drain = (noticeMs: number) => {
    for (const call of calls) call.drain()
    // Clients reconnect at once, and would be sent back here if their load balancer had not yet noticed.
    setTimeout(() => server.retire(), noticeMs / 2).unref()
  }
  const close = async () => {
    if (!closed) {
      // A listener closes when the last of its connections has.
      closed = Promise.all(listeners.map((listener) => once(listener.close(), 'close')))
      server.goAway()
      for (const call of calls) call.shutDown()
      lingerIfIdle()
    }
    await closed
    clearInterval(stallWatch)
  }
  const destroy = () => {
    void close()
    hangUp()
  }
  return { addresses: listeners.map(addressOf), drain, close, destroy }
}
