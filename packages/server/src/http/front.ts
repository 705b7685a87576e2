import { once } from 'node:events'
import { createServer, type Server } from 'node:http'
import type { Socket } from 'node:net'
import type { InferenceService } from '@consort/runtime'
import type { Front } from '../front.ts'
import { addressOf, listenOnAll } from '../listen.ts'
import { Connection } from './connection.ts'
import type { Context, HttpOptions } from './options.ts'

const HEADERS_TIMEOUT_MS = 60_000

export async function startHttp(service: InferenceService, options: HttpOptions): Promise<Front> {
  const { hosts, port, log, reusePort } = options
  const connections = new Map<Socket, Connection>()
  const servers = await listenOnAll(
    () => createHttpServer({ service, options }, connections),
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

function createHttpServer(context: Context, connections: Map<Socket, Connection>): Server {
  // A Connection times its peer by progress, with no timer for each request.
  const server = createServer({ requestTimeout: 0, keepAliveTimeout: 0, headersTimeout: HEADERS_TIMEOUT_MS })
  // `close` calls this, and Node's own takes a response that has ended but is still being read for an idle one.
  server.closeIdleConnections = () => {}
  server.on('connection', (socket: Socket) => {
    connections.set(socket, new Connection(context, socket))
    socket.on('close', () => connections.delete(socket))
  })
  server.on('request', (request, response) => connections.get(request.socket)?.serve(request, response))
  server.on('timeout', (socket: Socket) => connections.get(socket)?.onSilence())
  return server
}
