import type { IncomingMessage, ServerResponse } from 'node:http'
import type { Socket } from 'node:net'
import { Exchange } from './exchange.ts'
import type { Context } from './options.ts'
import { route } from './routes.ts'

/** Long, because Triton's Python client fails a call rather than retry it when its pooled connection has gone. */
const IDLE_TIMEOUT_MS = 3_600_000

/** One client's socket, and the requests on it that are not yet fully answered. */
export class Connection {
  readonly #context: Context
  readonly #socket: Socket
  /** Oldest first, which is the order in which they finish. There are several only if the client pipelines. */
  readonly #exchanges: Exchange[] = []
  #idle = false
  #closing = false

  constructor(context: Context, socket: Socket) {
    this.#context = context
    this.#socket = socket
    socket.setTimeout(context.options.stallTimeoutMs)
    // Node tells only the oldest response that its socket has closed, so pipelined ones have to hear it from here.
    socket.on('close', () => {
      for (const exchange of this.#exchanges.splice(0)) exchange.end()
    })
  }

  serve(request: IncomingMessage, response: ServerResponse): void {
    // It is behind the response that ends the connection, so it could never be answered.
    if (this.#closing) return
    if (this.#idle) this.#setIdle(false)
    const exchange = new Exchange(this.#context, request, response)
    this.#exchanges.push(exchange)
    response.on('finish', this.#onFinish)
    try {
      route(exchange)
    } catch (error) {
      exchange.failWith(error)
    }
  }

  readonly #onFinish = (): void => {
    this.#exchanges.shift()?.end()
    if (this.#closing && this.#exchanges.length === 0) this.#socket.destroySoon()
  }

  /** No byte has moved for the socket's timeout. The next one that does starts it again. */
  onSilence(): void {
    const oldest = this.#exchanges[0]
    if (!oldest) {
      if (this.#idle) this.#socket.destroy()
      else this.#setIdle(true)
    } else if (!oldest.request.complete || this.#socket.writableLength > 0) {
      const fields = { peer: this.#socket.remoteAddress, url: oldest.request.url }
      this.#context.options.log.warn(fields, 'disconnected a client that had stalled')
      this.#socket.destroy()
    }
  }

  /** Ends the connection once the requests that it has now are answered. */
  close(): Promise<void> {
    this.#closing = true
    const newest = this.#exchanges.at(-1)
    if (newest) newest.response.shouldKeepAlive = false
    else this.#socket.destroy()
    return new Promise((resolve) => this.#socket.once('close', () => resolve()))
  }

  #setIdle(idle: boolean): void {
    this.#idle = idle
    this.#socket.setTimeout(idle ? IDLE_TIMEOUT_MS : this.#context.options.stallTimeoutMs)
  }
}
