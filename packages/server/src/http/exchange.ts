import type { IncomingMessage, ServerResponse } from 'node:http'
import { stringifyJson } from '@consort/protocol'
import { ConsortError, toFailure, totalLength, type ErrorCode, type Failure } from '@consort/tensor'
import type { Context } from './options.ts'

const STATUS: Readonly<Record<ErrorCode, number>> = {
  INVALID_ARG: 400,
  NOT_FOUND: 404,
  UNAVAILABLE: 503,
  INTERNAL: 500,
  UNSUPPORTED: 501,
  ALREADY_EXISTS: 400,
  CANCELLED: 400,
  UNKNOWN: 400,
}

/** Names and values in turn, which Node writes without building an object. */
export type HeaderList = (string | number)[]

/** One request and its response. It is answered at most once, and gives back all that it holds when it ends. */
export class Exchange {
  readonly context: Context
  readonly request: IncomingMessage
  readonly response: ServerResponse
  /** What to stop or let go of when the exchange ends. */
  onEnd: (() => void) | undefined
  #open = true
  /** Counted against the memory budget. */
  #heldBytes = 0

  constructor(context: Context, request: IncomingMessage, response: ServerResponse) {
    this.context = context
    this.request = request
    this.response = response
  }

  /** False once it has been answered, or its client has left. */
  get open(): boolean {
    return this.#open
  }

  /** Counts bytes of the request, or throws if the budget has no room for them. */
  admit(byteLength: number): void {
    const refusal = this.context.service.memory.admit(byteLength)
    if (refusal) throw new ConsortError(refusal.code, refusal.message)
    this.#heldBytes += byteLength
  }

  /** Counts bytes of the response. */
  charge(byteLength: number): void {
    this.context.service.memory.charge(byteLength)
    this.#heldBytes += byteLength
  }

  refund(): void {
    const byteLength = this.#heldBytes
    this.#heldBytes = 0
    if (byteLength > 0) this.context.service.memory.refund(byteLength)
  }

  /** The body is `head` and then `borrowed`: bytes that the budget already counts, and that stay valid until the end. */
  send(status: number, headers: HeaderList, head: Buffer, borrowed?: readonly Uint8Array[]): void {
    if (!this.#open) return
    const { request, response } = this
    headers.push('Content-Length', head.length + (borrowed ? totalLength(borrowed) : 0))
    response.writeHead(status, headers as string[])
    this.#open = false
    this.refund()
    this.charge(head.length)
    if (request.complete && !borrowed) return void response.end(head)

    response.write(head)
    for (const part of borrowed ?? []) response.write(part)
    // Ending may close the socket, and that would reset a client that is still sending before it reads the answer.
    if (request.complete) response.end()
    else request.on('end', () => response.end()).resume()
  }

  /** Starts an answer of unknown length to a whole request. The caller writes the body, and ends it. */
  begin(failure: Failure | undefined, headers: string[]): void {
    this.response.writeHead(failure ? STATUS[failure.code] : 200, headers)
    this.#open = false
  }

  sendJson(value: unknown, status = 200, headers: HeaderList = []): void {
    this.send(status, [...headers, 'Content-Type', 'application/json'], Buffer.from(stringifyJson(value)))
  }

  fail({ code, message }: Failure): void {
    this.sendJson({ error: message }, STATUS[code])
  }

  failWith(thrown: unknown): void {
    if (!(thrown instanceof ConsortError)) {
      this.context.options.log.error({ err: thrown, url: this.request.url }, 'failed to handle a request')
    }
    this.fail(toFailure(thrown))
  }

  /** Called once, when the response has been written or the connection has closed. */
  end(): void {
    this.#open = false
    this.refund()
    this.onEnd?.()
  }
}
