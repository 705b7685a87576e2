// A listener that hands over each connection once it is ready for requests.
import { createServer, type Server, type Socket } from 'node:net'
import { Server as TlsServer } from 'node:tls'
import type { FrontOptions } from '../front.ts'
import { expireIn } from '../limits.ts'
import type { Tls } from './certificate.ts'

export const HANDSHAKE_TIMEOUT_MS = 10_000
/** The limit on connections does not see these yet. */
export const MOST_HANDSHAKES = 4096

type Options = Pick<FrontOptions, 'tls' | 'stallTimeoutMs' | 'allowance' | 'log'>
type Protocol = 'http/1.1' | 'h2'

export function createListener(options: Options, protocol: Protocol, accept: (socket: Socket) => void): Server {
  const { tls } = options
  return tls ? new SecureListener(tls, options, protocol, accept) : createServer({ noDelay: true }, accept)
}

class SecureListener extends TlsServer {
  /** By their two ends, which is all that Node shows of the tie between a socket and the TLS one on top of it. */
  readonly #handshakes = new Map<string, { readonly socket: Socket; readonly timer: { cancel(): void } }>()

  constructor(
    tls: Tls,
    { stallTimeoutMs, allowance, log }: Options,
    protocol: Protocol,
    accept: (socket: Socket) => void,
  ) {
    let inUse = tls.current
    const requestCert = inUse.ca !== undefined
    super({ ...inUse, requestCert, rejectUnauthorized: requestCert, ALPNProtocols: [protocol], noDelay: true })

    this.prependListener('connection', (socket: Socket) => {
      if (inUse !== tls.current) this.setSecureContext((inUse = tls.current))
      this.#limitHandshake(
        socket,
        Math.min(stallTimeoutMs, HANDSHAKE_TIMEOUT_MS),
        allowance?.spare(MOST_HANDSHAKES) ?? MOST_HANDSHAKES,
      )
    })
    this.on('secureConnection', (socket) => {
      this.#forget(endsOf(socket))
      accept(socket)
    })
    // Any port scan gives these.
    this.on('tlsClientError', (error: NodeJS.ErrnoException, socket) => {
      const reason = socket.authorizationError ?? error.code
      log.debug({ peer: socket.remoteAddress, reason }, 'a TLS handshake failed')
      socket.destroy()
    })
  }

  /** No front knows of these sockets, and the listener would wait for them. */
  override close(callback?: (error?: Error) => void): this {
    for (const { socket } of this.#handshakes.values()) socket.destroy()
    return super.close(callback)
  }

  /** Node's own timeout starts again with every byte. */
  #limitHandshake(socket: Socket, timeoutMs: number, maxHandshakes: number): void {
    if (this.#handshakes.size >= maxHandshakes) {
      const [oldestEnds, oldest] = this.#handshakes.entries().next().value!
      oldest.socket.destroy()
      this.#forget(oldestEnds)
    }
    const ends = endsOf(socket)
    this.#handshakes.set(ends, { socket, timer: expireIn(timeoutMs, () => socket.destroy()) })
    socket.on('close', () => this.#handshakes.get(ends)?.socket === socket && this.#forget(ends))
  }

  #forget(ends: string): void {
    this.#handshakes.get(ends)?.timer.cancel()
    this.#handshakes.delete(ends)
  }
}

function endsOf({ localAddress, remoteAddress, remotePort }: Socket): string {
  return `${localAddress} ${remoteAddress} ${remotePort}`
}
