// gRPC's use of HTTP/2: connections, and which of their streams are calls.
import { constants, createServer } from 'node:http2'
import type { IncomingHttpHeaders, OutgoingHttpHeaders, ServerHttp2Session, ServerHttp2Stream } from 'node:http2'
import type { Socket } from 'node:net'
import { DEFAULT_MAX_STREAMS } from '../limits.ts'
import { Seats } from '../seats.ts'
import { GoawayStream } from './goaway.ts'
import { keepAlive, limitAge, limitIdleness } from './lifetime.ts'
import type { GrpcOptions } from './options.ts'
import { limitResets, RESET_OPTIONS } from './resets.ts'
import { CONTENT_TYPE, toTrailers } from './status.ts'

/** gRPC allows a space at either end of a value, and HTTP/2 drops such a header. Node knows this option from 22.17 on. */
const KEEP_PADDED_METADATA = { strictFieldWhitespaceValidation: false }
/** With HTTP/2's default of 64 KiB, a large tensor would wait for many round trips. */
const STREAM_WINDOW_BYTES = 2 ** 20
const CONNECTION_WINDOW_BYTES = 4 * STREAM_WINDOW_BYTES
export const METADATA = { bytes: 64 * 1024, fields: 128 } as const
const HEALTH = /^\/(grpc\.health\.v1\.Health\/Check|inference\.GRPCInferenceService\/Server(Live|Ready))$/

export interface GrpcServer {
  /** Takes a plain socket, or a TLS one that has finished its handshake. */
  accept(socket: Socket): void
  /** Tells the clients that are connected now to make their next calls on another connection. */
  retire(): void
  /** Tells clients to start no more calls. */
  goAway(): void
}

interface Connection {
  readonly socket: Socket
  /** False while it is past the limit on connections. */
  isSeated: boolean
  /** Tells its client to make its next calls on another connection, and closes it after the last one. */
  retire(): void
}

export function createGrpcServer(
  options: GrpcOptions,
  serve: (stream: ServerHttp2Stream, headers: IncomingHttpHeaders, socket: Socket) => void,
): GrpcServer {
  const connections = new Map<object, Connection>()
  const seats = new Seats(options)
  const noSeat = () => ({ ':status': 200, 'content-type': CONTENT_TYPE, ...toTrailers(seats.refusal) })
  let isGoingAway = false
  // Past its own limit on memory Node refuses a connection's calls. Here the memory budget decides.
  const server = createServer({
    ...RESET_OPTIONS,
    ...KEEP_PADDED_METADATA,
    maxSessionMemory: Number.MAX_SAFE_INTEGER,
    maxHeaderListPairs: METADATA.fields,
    settings: {
      initialWindowSize: STREAM_WINDOW_BYTES,
      maxConcurrentStreams: options.maxStreams ?? DEFAULT_MAX_STREAMS,
      maxHeaderListSize: METADATA.bytes,
    },
  })
  const open = (session: ServerHttp2Session, socket: Socket, stream: GoawayStream | undefined): void => {
    if (isGoingAway) return session.close()
    const retire = () => (stream ? stream.closeGracefully(session) : session.close())
    connections.set(session, { socket, isSeated: seats.take(socket), retire })
    session.on('close', () => connections.delete(session))
    session.setLocalWindowSize(CONNECTION_WINDOW_BYTES)
    keepAlive(session, options)
    limitAge(session, options, retire)
    limitIdleness(session, options, seats)
    limitResets(session, retire)
  }
  server.on('sessionError', (err) => options.log.debug({ err }, 'a gRPC connection failed'))
  server.on('stream', (stream, headers) => {
    // A stream that fails also closes, which is what ends its call.
    stream.on('error', ignore)
    const connection = connections.get(stream.session!)
    if (stream.closed || !connection) return
    const isSeated = (connection.isSeated ||= seats.retake(connection.socket))
    const refusal = refusalOf(headers) ?? (!isSeated && !HEALTH.test(headers[':path']!) ? noSeat() : undefined)
    if (refusal) stream.respond(refusal, { endStream: true })
    else serve(stream, headers, connection.socket)
    if (!isSeated) stream.session?.close()
  })
  const retire = () => connections.forEach((connection) => connection.retire())
  return {
    accept(socket) {
      const stream = options.hasDrain || options.maxConnectionAgeMs !== undefined ? new GoawayStream(socket) : undefined
      // Node makes the session before `emit` returns, unless the client's TLS handshake did not choose HTTP/2.
      const onSession = (session: ServerHttp2Session) => open(session, socket, stream)
      server.on('session', onSession).emit('connection', stream ?? socket)
      server.off('session', onSession)
    },
    retire,
    goAway() {
      isGoingAway = true
      retire()
    },
  }
}

/** What is not gRPC gets an HTTP error, since it would take any gRPC status for a success. */
function refusalOf(headers: IncomingHttpHeaders): OutgoingHttpHeaders | undefined {
  if (!headers['content-type']?.startsWith(CONTENT_TYPE)) {
    return { ':status': constants.HTTP_STATUS_UNSUPPORTED_MEDIA_TYPE }
  }
  if (headers[':method'] !== 'POST') return { ':status': constants.HTTP_STATUS_METHOD_NOT_ALLOWED, allow: 'POST' }
  return undefined
}

function ignore(): void {}
