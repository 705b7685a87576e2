import type { Socket } from 'node:net'
import { DRIP, DRIPPED, HEAD_TIMEOUT_MS, IDLE_TIMEOUT_MS } from '../limits.ts'
import type { Seats } from '../seats.ts'
import { Exchange } from './exchange.ts'
import { Guard } from './guard.ts'
import type { Context } from './options.ts'
import { Parser, type ParserListener } from './parser.ts'
import { Request } from './request.ts'
import { Response } from './response.ts'
import { route } from './routes.ts'
import { watchSocket } from './watchdog.ts'

/** With so many unanswered, the socket is not read. */
export const MAX_PIPELINED = 128

/** Stands for a request whose head could not be read. */
const UNREAD = new Request('', '', true, false, [])

/** One client's socket, and the requests on it that are not yet fully answered. */
export class Connection implements ParserListener {
  readonly #context: Context
  readonly #socket: Socket
  readonly #parser: Parser
  readonly #guard: Guard
  readonly #seats: Seats
  #isSeated: boolean
  /** Oldest first, which is the order in which they finish. There are several only if the client pipelines. */
  readonly #exchanges: Exchange[] = []
  /** The newest, while its body is arriving. */
  #receiving: Exchange | undefined
  /** The oldest has been answered, and waits for the rest of its body. */
  #isAnsweredEarly = false
  /** How long a head has been awaited, if one is. A new connection owes one. */
  #headMs: number | undefined = 0
  /** The body that is awaited: how much the socket had read when it last got on well, and how long ago that was. */
  #arriving: { readonly exchange: Exchange; readonly bytesRead: number; sinceMs: number } | undefined
  /** It takes no more requests, since they would be behind the response that ends it. */
  #closing = false

  constructor(context: Context, socket: Socket, seats: Seats) {
    this.#context = context
    this.#socket = socket
    this.#guard = new Guard(context.options)
    this.#parser = new Parser(socket, this, context.options.maxHeaderBytes)
    this.#seats = seats
    this.#isSeated = seats.take(socket)
    watchSocket(socket, context.options.stallTimeoutMs, (silentMs, periodMs) => this.#checkTimes(silentMs, periodMs))
    socket.on('end', () => {
      if (this.#receiving || (this.#headMs !== undefined && socket.bytesRead > 0))
        this.onMalformed(400, 'it is cut short')
      // A client that has only stopped sending cannot be told from one that has left.
      socket.end()
    })
    // The close that follows says all.
    socket.on('error', () => {})
    socket.on('close', () => {
      for (const exchange of this.#exchanges.splice(0)) exchange.end()
    })
  }

  onStart(): void {
    this.#headMs = 0
  }

  onHead(request: Request): void {
    this.#headMs = undefined
    if (this.#closing) return
    const exchange = (this.#receiving = this.#open(request))
    if (request.method === 'CONNECT') return this.#refuse(501, 'CONNECT is not supported')
    if (request.isHttp11 && request.hostCount !== 1) return this.onMalformed(400, 'it must have one Host header')
    if (!this.#guard.admits(exchange)) {
      if (!exchange.response.keepAlive) this.#closing = true
      return
    }
    this.#isSeated ||= this.#seats.retake(this.#socket)
    if (!this.#isSeated) {
      this.#closing = true
      exchange.response.keepAlive = false
      exchange.retry = 'safe'
      if (!request.url.startsWith('/v2/health/')) return exchange.fail(this.#seats.refusal)
    }
    if (request.isHttp11) {
      if (request.expect?.toLowerCase() === '100-continue') exchange.response.sendContinue()
      else if (request.expect) return exchange.sendJson({ error: 'only 100-continue can be expected' }, 417)
    }
    try {
      route(exchange)
    } catch (error) {
      exchange.failWith(error)
    }
  }

  onChunk(chunk: Buffer): void {
    this.#receiving?.receiver?.onChunk(chunk)
  }

  onEnd(): void {
    const receiver = this.#receiving?.receiver
    this.#stopReceiving()
    receiver?.onEnd()
  }

  onMalformed(status: number, reason: string): void {
    this.#refuse(status, `failed to read the HTTP request: ${reason}`)
  }

  /** Ends the connection once the requests that it has now are answered. */
  close(): Promise<void> {
    this.#closing = true
    const newest = this.#exchanges.at(-1)
    if (newest) newest.response.keepAlive = false
    else this.#socket.destroy()
    return new Promise((resolve) => this.#socket.once('close', () => resolve()))
  }

  #open(request: Request): Exchange {
    const response = new Response(this.#socket, request, this.#exchanges.length === 0, this.#onWritten)
    const exchange = new Exchange(this.#context, request, response)
    this.#exchanges.push(exchange)
    // Closing an idle connection could cross with its next request. Saying so in an answer cannot.
    if (this.#context.service.draining) response.keepAlive = false
    if (!response.keepAlive) this.#closing = true
    return exchange
  }

  /** Gives the connection's last answer, after those that it still owes. */
  #refuse(status: number, error: string): void {
    const exchange = this.#receiving ?? (this.#closing ? undefined : this.#open(UNREAD))
    if (!exchange) return
    this.#closing = true
    exchange.response.keepAlive = false
    exchange.sendJson({ error }, status)
    this.#stopReceiving()
  }

  #stopReceiving(): void {
    this.#receiving = this.#arriving = undefined
    if (this.#isAnsweredEarly) this.#finishOldest()
    else this.#pace()
  }

  readonly #onWritten = (error?: Error | null): void => {
    if (error || this.#socket.destroyed) return
    // Finishing may close the socket, and that would reset a client that is still sending before it reads the answer.
    if (this.#exchanges[0] === this.#receiving) this.#isAnsweredEarly = true
    else this.#finishOldest()
  }

  #finishOldest(): void {
    this.#isAnsweredEarly = false
    const oldest = this.#exchanges.shift()!
    oldest.end()
    if (oldest.response.keepAlive) {
      this.#exchanges[0]?.response.takeTurn()
    } else {
      this.#closing = true
      this.#socket.destroySoon()
    }
    this.#pace()
  }

  /** A client that pipelines is not read while it is far ahead, or is behind with its own reading. */
  #pace(): void {
    const count = this.#exchanges.length
    this.#parser.setPaused(count > 1 && (count >= MAX_PIPELINED || this.#socket.writableLength > 0))
  }

  #checkTimes(silentMs: number, periodMs: number): void {
    const { stallTimeoutMs, log } = this.#context.options
    const socket = this.#socket
    const oldest = this.#exchanges[0]
    const awaitsClient = socket.writableLength > 0 || (oldest !== undefined && oldest === this.#receiving)
    if (awaitsClient && silentMs >= stallTimeoutMs) {
      log.warn({ peer: socket.remoteAddress, url: oldest?.request.url }, 'disconnected a client that had stalled')
      socket.destroy()
    } else if (oldest && oldest === this.#receiving) {
      if (this.#drippedMs(oldest, periodMs) < DRIP.stalls * stallTimeoutMs) return
      log.warn({ peer: socket.remoteAddress, url: oldest.request.url }, `disconnected a client that ${DRIPPED}`)
      this.#refuse(408, `the client ${DRIPPED}`)
    } else if (this.#headMs !== undefined && !this.#parser.isPaused) {
      this.#headMs += periodMs
      if (this.#headMs > HEAD_TIMEOUT_MS) this.onMalformed(408, `its headers took over ${HEAD_TIMEOUT_MS / 1000} s`)
    } else if (!oldest && silentMs >= (this.#seats.isFull ? stallTimeoutMs : IDLE_TIMEOUT_MS)) {
      socket.destroy()
    }
  }

  #drippedMs(exchange: Exchange, periodMs: number): number {
    const { bytesRead } = this.#socket
    const arriving = this.#arriving
    if (arriving?.exchange === exchange && bytesRead - arriving.bytesRead < DRIP.bytes) {
      return (arriving.sinceMs += periodMs)
    }
    this.#arriving = { exchange, bytesRead, sinceMs: 0 }
    return 0
  }
}
