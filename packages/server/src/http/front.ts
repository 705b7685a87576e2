import { once } from 'node:events'
import type { Server, Socket } from 'node:net'
import type { InferenceService } from '@consort/runtime'
import { createListener } from '../access/listener.ts'
import type { Front } from '../front.ts'
import { addressOf, listenOnAll } from '../listen.ts'
import { Seats } from '../seats.ts'
import { binding } from './binding.ts'
import { Connection } from './connection.ts'
import type { Context, HttpOptions } from './options.ts'

export async function startHttp(service: InferenceService, options: HttpOptions): Promise<Front> {
  const { hosts, port, log, reusePort } = options
  // A Node that will not do is refused now, and not at the first connection.
  binding()
  const connections = new Map<Socket, Connection>()
  const seats = new Seats(options)
  const servers = await listenOnAll(
    () => createHttpServer({ service, options }, connections, seats),
    hosts,
    port,
    log,
    reusePort,
  )

  let closed: Promise<unknown> | undefined
  const close = async () => {
    closed ??= Promise.all([
      ...servers.map((server) => once(server.close(), 'close')),
      ...Array.from(connections.values(), (connection) => connection.close()),
    ])
    await closed
  }
  const destroy = () => {
    void close()
    for (const socket of connections.keys()) socket.destroy()
  }
  return { addresses: servers.map(addressOf), close, destroy }
}

function createHttpServer(context: Context, connections: Map<Socket, Connection>, seats: Seats): Server {
  return createListener(context.options, 'http/1.1', (socket) => {
    connections.set(socket, new Connection(context, socket, seats))
    socket.on('close', () => connections.delete(socket))
  })
}
