// gRPC's use of HTTP/2: connections, and which of their streams are calls.
import { constants, createServer } from 'node:http2'
import type { IncomingHttpHeaders, OutgoingHttpHeaders, ServerHttp2Session, ServerHttp2Stream } from 'node:http2'
import type { Socket } from 'node:net'
import { DEFAULT_MAX_STREAMS } from '../limits.ts'
import { Seats } from '../seats.ts'
import { keepAlive, limitAge, limitIdleness } from './lifetime.ts'
import type { GrpcOptions } from './options.ts'
import { CONTENT_TYPE, toTrailers } from './status.ts'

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

export function createGrpcServer(
  options: GrpcOptions,
  serve: (stream: ServerHttp2Stream, headers: IncomingHttpHeaders) => void,
): GrpcServer {
  const sessions = new Set<ServerHttp2Session>()
  const seats = new Seats(options)
  const noSeat = { ':status': 200, 'content-type': CONTENT_TYPE, ...toTrailers(seats.refusal) }
  const standing = new WeakMap<object, Socket>()
  /** The socket that is being accepted, if it has to stand. Its session is made before `accept` returns. */
  let unseated: Socket | undefined
  let isGoingAway = false
  // Past its own limit on memory Node refuses a connection's calls. Here the memory budget decides.
  const server = createServer({
    maxSessionMemory: Number.MAX_SAFE_INTEGER,
    maxHeaderListPairs: METADATA.fields,
    settings: {
      initialWindowSize: STREAM_WINDOW_BYTES,
      maxConcurrentStreams: options.maxStreams ?? DEFAULT_MAX_STREAMS,
      maxHeaderListSize: METADATA.bytes,
    },
  })
  server.on('session', (session) => {
    if (isGoingAway) return session.close()
    sessions.add(session.on('close', () => sessions.delete(session)))
    session.setLocalWindowSize(CONNECTION_WINDOW_BYTES)
    keepAlive(session, options)
    limitAge(session, options)
    limitIdleness(session, options, seats)
    if (unseated) standing.set(session, unseated)
  })
  server.on('sessionError', (err) => options.log.debug({ err }, 'a gRPC connection failed'))
  server.on('stream', (stream, headers) => {
    // A stream that fails also closes, which is what ends its call.
    stream.on('error', ignore)
    if (stream.closed) return
    const socket = standing.get(stream.session!)
    const stands = socket !== undefined && !(seats.retake(socket) && standing.delete(stream.session!))
    const refusal = refusalOf(headers) ?? (stands && !HEALTH.test(headers[':path']!) ? noSeat : undefined)
    if (refusal) stream.respond(refusal, { endStream: true })
    else serve(stream, headers)
    if (stands) stream.session?.close()
  })
  const retire = () => sessions.forEach((session) => session.close())
  return {
    accept(socket) {
      unseated = seats.take(socket) ? undefined : socket
      server.emit('connection', socket)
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
