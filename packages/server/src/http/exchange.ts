import { RETRY_HEADER, stringifyJson } from '@consort/protocol'
import { ConsortError, toFailure, type ErrorCode, type Failure } from '@consort/tensor'
import { JSON_TYPE, NO_FIELDS, withField, type Fields } from './head.ts'
import type { Context } from './options.ts'
import type { Request } from './request.ts'
import type { Body, Response } from './response.ts'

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

/** Takes a request's body as it arrives. It never throws. */
export interface Receiver {
  onChunk(chunk: Buffer): void
  onEnd(): void
}

/** One request and its response. It is answered at most once, and gives back all that it holds when it ends. */
export class Exchange {
  readonly context: Context
  readonly request: Request
  readonly response: Response
  /** Without one, the body is dropped. */
  receiver: Receiver | undefined
  /** What to stop or let go of when the exchange ends. */
  onEnd: (() => void) | undefined
  /** Whether a request that fails now may be sent again, where that is known. */
  retry: 'safe' | 'unsafe' | undefined
  #open = true
  /** Counted against the memory budget. */
  #heldBytes = 0

  constructor(context: Context, request: Request, response: Response) {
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

  /** Bytes that are borrowed must be counted by the caller, and stay valid until the end. */
  send(status: number, fields: Fields, body: Body): void {
    if (!this.#open) return
    const unsent = this.response.send(status, fields, body)
    this.#open = false
    this.receiver = undefined
    this.refund()
    if (unsent > 0) this.charge(unsent)
  }

  /** Starts an answer of unknown length to a whole request. The caller writes the body, and ends it. */
  begin(failure: Failure | undefined, fields: Fields): void {
    this.response.begin(failure ? STATUS[failure.code] : 200, fields)
    this.#open = false
  }

  sendText(status: number, fields = NO_FIELDS, text = ''): void {
    this.send(status, fields, { text, textBytes: Buffer.byteLength(text), binary: [] })
  }

  sendJson(value: unknown, status = 200, fields = JSON_TYPE): void {
    this.sendText(status, fields, stringifyJson(value))
  }

  fail({ code, message, explain }: Failure): void {
    const retry = (code === 'UNAVAILABLE' || code === 'NOT_FOUND') && this.retry
    const fields = retry ? withField(JSON_TYPE, RETRY_HEADER, retry) : JSON_TYPE
    this.sendJson({ error: message, explain }, STATUS[code], fields)
  }

  failWith(thrown: unknown): void {
    if (!(thrown instanceof ConsortError)) {
      this.context.options.log.error({ err: thrown, url: this.request.url }, 'failed to handle a request')
    }
    const { code, message } = toFailure(thrown)
    this.fail({ code, message: this.context.service.redact(message) })
  }

  /** Called once, when the response has been written or the connection has closed. */
  end(): void {
    this.#open = false
    this.refund()
    this.onEnd?.()
  }
}
