// gRPC's use of HTTP/2: connections, and which of their streams are calls.
import { constants, createServer } from 'node:http2'
import type { IncomingHttpHeaders, OutgoingHttpHeaders, ServerHttp2Session, ServerHttp2Stream } from 'node:http2'
import type { Socket } from 'node:net'
import { keepAlive, limitAge } from './lifetime.ts'
import type { GrpcOptions } from './options.ts'
import { CONTENT_TYPE } from './status.ts'

/** With HTTP/2's default of 64 KiB, a large tensor would wait for many round trips. */
const STREAM_WINDOW_BYTES = 2 ** 20
const CONNECTION_WINDOW_BYTES = 4 * STREAM_WINDOW_BYTES

export interface GrpcServer {
  /** Takes a plain socket, or a TLS one that has finished its handshake. */
  accept(socket: Socket): void
  /** Tells clients to start no more calls. */
  goAway(): void
}

export function createGrpcServer(
  options: GrpcOptions,
  serve: (stream: ServerHttp2Stream, headers: IncomingHttpHeaders) => void,
): GrpcServer {
  const sessions = new Set<ServerHttp2Session>()
  let isGoingAway = false
  // Past its own limit on memory Node refuses a connection's calls. Here the memory budget decides.
  const server = createServer({
    maxSessionMemory: Number.MAX_SAFE_INTEGER,
    settings: { initialWindowSize: STREAM_WINDOW_BYTES },
  })
  server.on('session', (session) => {
    if (isGoingAway) return session.close()
    sessions.add(session.on('close', () => sessions.delete(session)))
    session.setLocalWindowSize(CONNECTION_WINDOW_BYTES)
    keepAlive(session, options)
    limitAge(session, options)
  })
  server.on('sessionError', (err) => options.log.debug({ err }, 'a gRPC connection failed'))
  server.on('stream', (stream, headers) => {
    // A stream that fails also closes, which is what ends its call.
    stream.on('error', ignore)
    if (stream.closed) return
    const refusal = refusalOf(headers)
    if (refusal) stream.respond(refusal, { endStream: true })
    else serve(stream, headers)
  })
  return {
    accept: (socket) => void server.emit('connection', socket),
    goAway() {
      isGoingAway = true
      for (const session of sessions) session.close()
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
