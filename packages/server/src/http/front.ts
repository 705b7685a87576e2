import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { Socket } from 'node:net'
import type { Duplex } from 'node:stream'
import type { InferenceService } from '@consort/runtime'
import { createListener } from '../access/listener.ts'
import type { Front } from '../front.ts'
import { addressOf, listenOnAll } from '../listen.ts'
import { Seats } from '../seats.ts'
import { AcceptPriority } from './accept-priority.ts'
import { Connection } from './connection.ts'
import type { Context, HttpOptions } from './options.ts'

export async function startHttp(service: InferenceService, options: HttpOptions): Promise<Front> {
  const { hosts, port, log, reusePort } = options
  const connections = new Map<Duplex, Connection>()
  const accept = serveSockets({ service, options }, connections)
  const servers = await listenOnAll(() => createListener(options, 'http/1.1', accept), hosts, port, log, reusePort)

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

/** Gives the function that hands a socket, plain or TLS, to one `node:http` server. */
export function serveSockets(context: Context, connections: Map<Duplex, Connection>): (socket: Socket) => void {
  const { maxHeaderBytes: maxHeaderSize } = context.options
  const seats = new Seats(context.options)
  const priority = new AcceptPriority()
  // Each Connection checks the Host and the times itself, so that every refusal has its reason as JSON.
  const server = createServer({
    maxHeaderSize,
    joinDuplicateHeaders: true,
    requireHostHeader: false,
    keepAliveTimeout: 0,
  })
  // By default Node drops headers past a count, and drops the answers to a client that has closed its sending half.
  Object.assign(server, { maxHeadersCount: 0, httpAllowHalfOpen: true })

  const onRequest = (request: IncomingMessage, response: ServerResponse): void =>
    connections.get(request.socket)?.onRequest(request, response)
  server.on('request', onRequest).on('checkContinue', onRequest).on('checkExpectation', onRequest)
  server.on('connect', (_, socket) => connections.get(socket)?.refuse(501, 'CONNECT is not supported'))
  server.on('clientError', (error, socket) => connections.get(socket)?.onError(error))

  return (socket) => {
    priority.noteAccepted()
    socket.allowHalfOpen = true
    server.emit('connection', socket)
    // TLS goes on feeding a parser that Node has paused, which loses pipelined requests. With a listener the stream buffers them.
    if ('encrypted' in socket) socket.on('data', () => {})
    connections.set(socket, new Connection(context, socket, seats, priority))
    socket.on('close', () => connections.delete(socket))
  }
}
