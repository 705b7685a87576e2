import type { IncomingMessage, OutgoingHttpHeader, OutgoingHttpHeaders, ServerResponse } from 'node:http'
import { openAiError, RETRY_HEADER, stringifyJson, TooLargeError } from '@consort/protocol'
import { ConsortError, toFailure, totalLength, type ErrorCode, type Failure } from '@consort/tensor'
import { RETRY_AFTER_SECS } from '../limits.ts'
import { isOpenAiUrl, toOpenAiError } from './openai/errors.ts'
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

/** A larger body is written a slice at a time, which shows a slow reader's progress and keeps each TLS write short. */
const SLICE_BYTES = 256 * 1024

/** A client can make each chunk one byte long, and Node would read megabytes of those in one turn of the event loop. */
const CHUNKS_PER_TURN = 1024

export type Fields = Readonly<OutgoingHttpHeaders>
export const JSON_TYPE: Fields = { 'Content-Type': 'application/json' }

/** Takes a request's body as it arrives. It never throws. */
export interface Receiver {
  onChunk(chunk: Buffer): void
  onEnd(): void
}

/** One request and its response. It is answered at most once, and gives back all that it holds when it ends. */
export class Exchange {
  readonly context: Context
  readonly request: IncomingMessage
  readonly response: ServerResponse
  /** The path and query, and the host, whether the target was a path or a whole URL. */
  readonly url: string
  readonly host: string | undefined
  /** In lower case, until it has been met. */
  expectation: string | undefined
  /** May be turned off until the response begins. */
  keepAlive = true
  /** What to stop or let go of when the exchange ends. */
  onEnd: (() => void) | undefined
  /** Writes bytes that mean nothing to the client of a response that has begun. */
  onProbe: (() => void) | undefined
  /** Whether a request that fails now may be sent again, where that is known. */
  retry: 'safe' | 'unsafe' | undefined
  #receiver: Receiver | undefined
  /** An answer is `early` when it is written and waits for the rest of the request's body. */
  #state: 'open' | 'answering' | 'early' | 'ended' = 'open'
  #isAborted = false
  /** Counted against the memory budget. */
  #heldBytes = 0

  constructor(context: Context, request: IncomingMessage, response: ServerResponse) {
    this.context = context
    this.request = request
    this.response = response
    const target = request.url!
    const absolute = target.startsWith('/') || !URL.canParse(target) ? undefined : new URL(target)
    this.url = absolute ? absolute.pathname + absolute.search : target
    this.host = absolute?.host ?? request.headers.host
    if (request.httpVersion === '1.1') this.expectation = request.headers.expect?.toLowerCase()
  }

  /** False once it has been answered, or its client has left. */
  get open(): boolean {
    return this.#state === 'open'
  }

  get hasEnded(): boolean {
    return this.#state === 'ended'
  }

  /** Repeats are joined by commas. The name is in lower case. */
  header(name: string): string | undefined {
    return this.request.headers[name]?.toString()
  }

  /** Without a receiver, and once the exchange is answered, the body is dropped. */
  receive(receiver: Receiver): void {
    this.#receiver = receiver
    this.#read()
    this.request.on('end', () => {
      const taken = this.#receiver
      this.#receiver = undefined
      taken?.onEnd()
    })
  }

  sendContinue(): void {
    if (!this.open || !this.expectation) return
    this.expectation = undefined
    this.response.writeContinue()
  }

  /** Writes something that a client passes over, to learn whether it is still there. */
  probe(): void {
    if (!this.open) this.onProbe?.()
    else if (this.request.httpVersion === '1.1') this.response.writeContinue()
  }

  /** A request that would not fit in an idle server is the client's error, so that it is not sent again. */
  checkFits(byteLength: number): void {
    const { limitBytes } = this.context.service.memory
    if (this.#heldBytes + byteLength <= limitBytes / 2) return
    throw new TooLargeError(
      `the request takes more than half of the memory budget of ${limitBytes} bytes (--memory-budget)`,
    )
  }

  /** Counts bytes of the request, or throws if the budget has no room for them. */
  admit(byteLength: number): void {
    this.checkFits(byteLength)
    const refusal = this.context.service.memory.admit(byteLength)
    if (refusal) throw new ConsortError(refusal.code, refusal.message)
    this.#heldBytes += byteLength
  }

  /** Counts bytes of the response. */
  charge(byteLength: number): void {
    this.context.service.memory.charge(byteLength)
    this.#heldBytes += byteLength
  }

  refund(byteLength = this.#heldBytes): void {
    this.#heldBytes -= byteLength
    if (byteLength > 0) this.context.service.memory.refund(byteLength)
  }

  /** Parts that are in the arena must stay valid until the end. All others are counted here. */
  send(status: number, fields?: Fields, body: string | readonly Uint8Array[] = ''): void {
    if (!this.open) return
    if (typeof body === 'string' && body.length > SLICE_BYTES) body = toParts(body)
    const byteLength = typeof body === 'string' ? Buffer.byteLength(body) : totalLength(body)
    // In a 304 the length would be taken for that of the copy that the client has.
    this.#writeHead(status, fields, status === 304 ? undefined : byteLength)
    this.refund()
    if (typeof body === 'string') {
      this.charge(byteLength)
      return this.#finish(body)
    }
    this.charge(totalLength(body.filter(({ buffer }) => buffer instanceof ArrayBuffer)))
    if (body.length === 1 && byteLength <= SLICE_BYTES) this.#finish(body[0]!)
    else this.write(body, () => this.#finish(''))
  }

  /** Starts an answer of unknown length to a whole request. The caller writes the body, and ends it. */
  begin(failure: Failure | undefined, fields: Fields): void {
    this.#writeHead(failure ? STATUS[failure.code] : 200, failure ? this.#withRetry(failure.code, fields) : fields)
  }

  /** `onWritten` hears that the kernel has taken all of `parts`, unless the exchange ends first. */
  write(parts: readonly Uint8Array[], onWritten: () => void): void {
    const slices = sliceAll(parts)
    const next = (error?: Error | null): void => {
      if (error || this.hasEnded) return
      const { value } = slices.next()
      if (value) this.response.write(value, next)
      else onWritten()
    }
    next()
  }

  sendJson(value: unknown, status = 200, fields = JSON_TYPE): void {
    this.send(status, fields, stringifyJson(value))
  }

  /** Answers with JSON, or with an empty body if `answer` gives nothing. */
  sendLater(answer: Promise<unknown>): void {
    answer
      .then((value) => (value ? this.sendJson(value) : this.send(200)))
      .catch((error: unknown) => this.failWith(error))
  }

  /** In the form that the clients of its path read. */
  sendError(status: number, message: string, fields = JSON_TYPE): void {
    this.sendJson(isOpenAiUrl(this.url) ? openAiError(status, message) : { error: message }, status, fields)
  }

  /** `cause` is what was thrown, if anything was. */
  fail(failure: Failure, cause?: unknown): void {
    const { code, message, explain } = failure
    const { status, body } = isOpenAiUrl(this.url)
      ? toOpenAiError(failure, cause)
      : { status: STATUS[code], body: { error: message, explain } }
    this.sendJson(body, status, this.#withRetry(code, JSON_TYPE))
  }

  #withRetry(code: Failure['code'], fields: Fields): Fields {
    const retry = (code === 'UNAVAILABLE' || code === 'NOT_FOUND') && this.retry
    return retry ? { ...fields, [RETRY_HEADER]: retry } : fields
  }

  failWith(thrown: unknown): void {
    if (!(thrown instanceof ConsortError)) {
      this.context.options.log.error({ err: thrown, url: this.url }, 'failed to handle a request')
    }
    const { code, message } = toFailure(thrown)
    this.fail({ code, message: this.context.service.redact(message) }, thrown)
  }

  /** For a request whose end will never be read. It gets this answer, unless it has had one. */
  abort(status: number, error: string): void {
    this.#isAborted = true
    this.keepAlive = false
    if (this.#state === 'early') this.response.end()
    else this.sendError(status, error)
  }

  /** Called once, when the response has been written or the connection has closed. */
  end(): void {
    this.#state = 'ended'
    this.#receiver = undefined
    this.refund()
    this.onEnd?.()
  }

  #read(): void {
    const { request } = this
    if (request.listenerCount('data') > 0) return
    let chunks = 0
    request.on('data', (chunk: Buffer) => {
      this.#receiver?.onChunk(chunk)
      if (++chunks % CHUNKS_PER_TURN > 0) return
      request.pause()
      setImmediate(() => request.resume())
    })
  }

  #writeHead(status: number, fields: Fields = {}, byteLength?: number): void {
    // A list, since Node 20 is slow to extend a copy of an object.
    const list: OutgoingHttpHeader[] = []
    for (const name in fields) list.push(name, fields[name]!)
    if (byteLength !== undefined) list.push('Content-Length', byteLength)
    // A client that was not told to continue may send its body or not, so nothing can follow it.
    if (this.expectation === '100-continue') this.keepAlive = false
    if (status === 503) list.push('Retry-After', RETRY_AFTER_SECS)
    if (!this.keepAlive) list.push('Connection', 'close')
    this.response.writeHead(status, list)
    this.#state = 'answering'
    this.#receiver = undefined
  }

  #finish(last: string | Uint8Array): void {
    const { request, response } = this
    if (request.complete || this.#isAborted) return void response.end(last)
    // Ending may close the socket, and that would reset a client that is still sending before it reads the answer.
    this.#state = 'early'
    response.write(last)
    request.on('end', () => response.end())
    this.#read()
  }
}

export function toParts(body: string | readonly Uint8Array[]): readonly Uint8Array[] {
  return typeof body === 'string' ? [Buffer.from(body)] : body
}

function* sliceAll(parts: readonly Uint8Array[]): Generator<Uint8Array, undefined> {
  for (const part of parts)
    for (let at = 0; at < part.length; at += SLICE_BYTES) yield part.subarray(at, at + SLICE_BYTES)
}
