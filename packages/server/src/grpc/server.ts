// grpc-js, set up to hand over each call as it begins.
import assert from 'node:assert/strict'
import type { Http2Server, IncomingHttpHeaders, ServerHttp2Stream } from 'node:http2'
import type { Socket } from 'node:net'
import { Server, ServerCredentials, ServerInterceptingCall, type ServerInterceptingCallInterface } from '@grpc/grpc-js'
import { keepAlive } from './keepalive.ts'
import type { Context } from './options.ts'

const PROTOBUF_LIMIT_BYTES = 2 ** 31 - 1
/** With HTTP/2's default of 64 KiB, a large tensor would wait for many round trips. */
const STREAM_WINDOW_BYTES = 2 ** 20
const CONNECTION_WINDOW_BYTES = 4 * STREAM_WINDOW_BYTES
const LONGEST_TIMER_MS = 2 ** 31 - 1
const UNIT_MS: Readonly<Record<string, number>> = { H: 3_600_000, M: 60_000, S: 1000 }

/** One call, as grpc-js and as Node see it. */
export interface Transport {
  readonly wire: ServerInterceptingCallInterface
  readonly stream: ServerHttp2Stream
  readonly headers: IncomingHttpHeaders
}

export interface GrpcServer {
  accept(socket: Socket): void
  /** Tells clients to start no more calls. */
  goAway(): void
}

/**
 * Calls are served from an interceptor, and never reach the handlers of grpc-js. Those read sixteen messages ahead,
 * whatever their size, and see a unary call only once all of it has arrived.
 */
export function createGrpcServer(
  { service, options }: Context,
  paths: Iterable<string>,
  serve: (path: string, transport: Transport) => void,
): GrpcServer {
  let arriving: Omit<Transport, 'wire'> | undefined
  const server = new Server({
    // Requests may fill half of the budget.
    'grpc.max_receive_message_length': Math.min(service.memory.limitBytes / 2, PROTOBUF_LIMIT_BYTES),
    'grpc.enable_channelz': 0,
    'grpc.max_connection_age_ms': options.maxConnectionAgeMs,
    'grpc.max_connection_age_grace_ms': options.maxConnectionAgeGraceMs,
    interceptors: [
      ({ path }, wire) => new ServerInterceptingCall(wire, { start: () => serve(path, { wire, ...arriving! }) }),
    ],
  })
  const asIs = (bytes: Buffer) => bytes
  for (const path of paths) server.register(path, () => {}, asIs, asIs, 'bidi')
  const injector = server.createConnectionInjector(ServerCredentials.createInsecure())

  const http2 = http2ServerOf(server)
  http2.updateSettings({ initialWindowSize: STREAM_WINDOW_BYTES })
  http2.on('session', (session) => {
    session.setLocalWindowSize(CONNECTION_WINDOW_BYTES)
    keepAlive(session, options)
  })
  // grpc-js starts the call within the same event.
  http2.prependListener('stream', (stream, headers) => {
    dropDistantDeadline(headers)
    arriving = { stream, headers }
  })
  return { accept: injector.injectConnection, goAway: () => server.tryShutdown(() => {}) }
}

/**
 * grpc-js cannot compress a response, size a window, reset one call or say how far a message has got, and Node's
 * streams can. This private field is the way to them, and the reason why the version of grpc-js is pinned.
 */
function http2ServerOf(server: Server): Http2Server {
  const [http2] = (server as unknown as { http2Servers: Map<Http2Server, unknown> }).http2Servers.keys()
  assert(http2)
  return http2
}

/** grpc-js keeps a deadline in 32 bits, so one that is 25 days away would expire at once. */
function dropDistantDeadline(headers: IncomingHttpHeaders): void {
  const timeout = headers['grpc-timeout']
  if (typeof timeout !== 'string') return
  if (parseInt(timeout) * (UNIT_MS[timeout.slice(-1)] ?? 0) > LONGEST_TIMER_MS) delete headers['grpc-timeout']
}
