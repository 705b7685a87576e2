import { maxHeaderSize, STATUS_CODES, type IncomingMessage, type ServerResponse } from 'node:http'
import type { Socket } from 'node:net'
import { DRIP, DRIPPED, HEAD_TIMEOUT_MS, IDLE_TIMEOUT_MS, lookPeriodMs } from '../limits.ts'
import type { Seats } from '../seats.ts'
import type { AcceptPriority } from './accept-priority.ts'
import { Exchange } from './exchange.ts'
import { Guard, isEntitled } from './guard.ts'
import { closeIfClientLeft } from './half-close.ts'
import type { Context } from './options.ts'
import { route } from './routes.ts'

/** With so many unanswered, the socket is not read. */
export const MAX_PIPELINED = 128
export const MAX_HEADERS = 1000

/** One client's socket, and the requests on it that are not yet fully answered. */
export class Connection {
  readonly #context: Context
  readonly #socket: Socket
  readonly #guard: Guard
  readonly #seats: Seats
  readonly #priority: AcceptPriority
  #isSeated: boolean
  /** Oldest first, which is the order in which they finish. There are several only if the client pipelines. */
  readonly #exchanges: Exchange[] = []
  /** It takes no more requests, since they would be behind the response that ends it. */
  #isClosing = false
  /** The response to a head that could not be read, which waits for those before it. */
  #lastResponse: string | undefined
  #isPaused = false
  #lastRequestMs = 0
  /** What the socket had read when its last exchange ended. A new connection owes a head. */
  #idleBytesRead = -1
  /** These times are counted in checks, so that the time for which the thread was busy is not held against a client. */
  readonly #silence = new Progress()
  readonly #body = new Progress()
  #headMs = 0

  constructor(context: Context, socket: Socket, seats: Seats, priority: AcceptPriority) {
    this.#context = context
    this.#socket = socket
    this.#guard = new Guard(context.options)
    this.#seats = seats
    this.#priority = priority
    this.#isSeated = seats.take(socket)
    const periodMs = lookPeriodMs(context.options.stallTimeoutMs)
    const timer = setInterval(() => this.#checkTimes(periodMs), periodMs)
    // Node resumes a socket after each request.
    socket.on('resume', () => this.#isPaused && socket.pause())
    socket.on('end', () => closeIfClientLeft(socket, this.#exchanges, performance.now() - this.#lastRequestMs))
    // The close that follows says all.
    socket.on('error', () => {})
    socket.on('close', () => {
      clearInterval(timer)
      for (const exchange of this.#exchanges.splice(0)) exchange.end()
    })
  }

  onRequest(request: IncomingMessage, response: ServerResponse): void {
    if (this.#isClosing) return this.#setPaused(true)
    const exchange = new Exchange(this.#context, request, response)
    this.#exchanges.push(exchange)
    this.#pace()
    this.#lastRequestMs = performance.now()
    this.#body.reset()
    response.on('finish', this.#onFinish)
    // Closing an idle connection could cross with its next request. Saying so in an answer cannot.
    if (this.#context.service.draining) exchange.keepAlive = false
    if (this.#admits(exchange)) this.#priority.run(() => this.#route(exchange))
    if (!exchange.keepAlive) this.#isClosing = true
  }

  onError({ code = '', reason }: NodeJS.ErrnoException & { reason?: string }): void {
    if (!code.startsWith('HPE_')) return void this.#socket.destroy()
    const { maxHeaderBytes = maxHeaderSize } = this.#context.options
    if (code === 'HPE_HEADER_OVERFLOW')
      return this.#onMalformed(
        431,
        `its path and headers have more than ${maxHeaderBytes} bytes (--http-max-header-size)`,
      )
    if (code === 'HPE_INVALID_EOF_STATE') return this.#onMalformed(400, 'it is cut short')
    this.#onMalformed(code === 'HPE_CHUNK_EXTENSIONS_OVERFLOW' ? 413 : 400, reason ?? code)
  }

  /** Gives the connection's last answer, after those that it still owes. */
  refuse(status: number, error: string): void {
    const newest = this.#exchanges.at(-1)
    const wasClosing = this.#isClosing
    this.#isClosing = true
    if (newest && !newest.request.complete) return newest.abort(status, error)
    if (wasClosing) return
    const body = JSON.stringify({ error })
    const fields = `Content-Type: application/json\r\nContent-Length: ${Buffer.byteLength(body)}\r\nConnection: close`
    this.#lastResponse = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${fields}\r\n\r\n${body}`
    if (!newest) this.#onIdle()
  }

  /** Ends the connection once the requests that it has now are answered. */
  close(): Promise<void> {
    this.#isClosing = true
    const newest = this.#exchanges.at(-1)
    if (newest) newest.keepAlive = false
    else this.#socket.destroy()
    return new Promise((resolve) => this.#socket.once('close', () => resolve()))
  }

  /** If not, it has been answered. */
  #admits(exchange: Exchange): boolean {
    const { request } = exchange
    const { headers, httpVersion } = request
    if (request.rawHeaders.length > 2 * MAX_HEADERS) {
      this.#onMalformed(431, `it has more than ${MAX_HEADERS} headers`)
      return false
    }
    if (httpVersion === '1.1' && (headers.host === undefined || headers.host.includes(','))) {
      this.#onMalformed(400, 'it must have one Host header')
      return false
    }
    // HTTP/1.0 has no chunks, so a proxy may have seen the body end elsewhere.
    if (httpVersion === '1.0' && headers['transfer-encoding']) exchange.keepAlive = false
    if (!this.#guard.admits(exchange)) return false
    this.#isSeated ||= this.#seats.retake(this.#socket)
    if (this.#isSeated) return true
    exchange.keepAlive = false
    exchange.retry = 'safe'
    if (!exchange.url.startsWith('/v2/health/')) exchange.fail(this.#seats.refusal)
    return exchange.open
  }

  #route(exchange: Exchange): void {
    if (!exchange.open) return
    try {
      if (exchange.expectation && exchange.expectation !== '100-continue')
        exchange.sendError(417, 'only 100-continue can be expected')
      else route(exchange)
      // Before the route's own listener, which starts the request.
      if (this.#context.options.gate?.keys)
        exchange.request.prependListener('end', () => exchange.open && isEntitled(exchange))
    } catch (error) {
      exchange.failWith(error)
    }
    // Only now, so that a client is not told to send a body that its head has ruled out.
    exchange.sendContinue()
    if (!exchange.keepAlive) this.#isClosing = true
  }

  #onMalformed(status: number, reason: string): void {
    this.refuse(status, `failed to read the HTTP request: ${reason}`)
  }

  readonly #onFinish = (): void => {
    this.#exchanges.shift()?.end()
    this.#pace()
    if (this.#exchanges.length === 0) this.#onIdle()
  }

  #onIdle(): void {
    const socket = this.#socket
    this.#idleBytesRead = socket.bytesRead
    this.#headMs = 0
    if (!this.#isClosing || !socket.writable) return
    if (this.#lastResponse) socket.write(this.#lastResponse)
    socket.destroySoon()
  }

  /** A client that pipelines is not read while it is far ahead, or is behind with its own reading. */
  #pace(): void {
    const count = this.#exchanges.length
    this.#setPaused(count > 1 && (count >= MAX_PIPELINED || this.#socket.writableLength > 0))
  }

  #setPaused(isPaused: boolean): void {
    if (isPaused === this.#isPaused) return
    this.#isPaused = isPaused
    if (isPaused) this.#socket.pause()
    else this.#socket.resume()
  }

  #checkTimes(periodMs: number): void {
    const { stallTimeoutMs, log } = this.#context.options
    const socket = this.#socket
    const { bytesRead, bytesWritten, writableLength, remoteAddress: peer } = socket
    const silentMs = this.#silence.check(bytesRead + bytesWritten - writableLength, 1, periodMs)
    const oldest = this.#exchanges[0]
    const isReceiving = oldest?.request.complete === false
    if ((isReceiving || writableLength > 0) && silentMs >= stallTimeoutMs) {
      log.warn({ peer, url: oldest?.url }, 'disconnected a client that had stalled')
      socket.destroy()
    } else if (isReceiving) {
      if (this.#body.check(bytesRead, DRIP.bytes, periodMs) < DRIP.stalls * stallTimeoutMs) return
      log.warn({ peer, url: oldest.url }, `disconnected a client that ${DRIPPED}`)
      this.refuse(408, `the client ${DRIPPED}`)
    } else if (!oldest && bytesRead > this.#idleBytesRead) {
      this.#headMs += periodMs
      if (this.#headMs > HEAD_TIMEOUT_MS) this.#onMalformed(408, `its headers took over ${HEAD_TIMEOUT_MS / 1000} s`)
    } else if (!oldest && silentMs >= (this.#seats.isFull ? stallTimeoutMs : IDLE_TIMEOUT_MS)) {
      socket.destroy()
    }
  }
}

/** How long a count of bytes has failed to grow. */
class Progress {
  #bytes = -Infinity
  #sinceMs = 0

  /** Gives the time since `bytes` last grew by `stepBytes`. */
  check(bytes: number, stepBytes: number, periodMs: number): number {
    if (bytes - this.#bytes < stepBytes) return (this.#sinceMs += periodMs)
    this.#bytes = bytes
    return (this.#sinceMs = 0)
  }

  reset(): void {
    this.#bytes = -Infinity
  }
}
