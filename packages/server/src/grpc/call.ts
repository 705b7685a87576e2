import { constants, type Http2Session, type IncomingHttpHeaders, type ServerHttp2Stream } from 'node:http2'
import type { Socket } from 'node:net'
import { ConsortError, toFailure, type Failure } from '@consort/tensor'
import type { Api } from '../access/apis.ts'
import { setDeadline } from './deadline.ts'
import { authorityRefusal, keyRefusal } from './guard.ts'
import { Inbox, type Recipient } from './inbox.ts'
import type { Context } from './options.ts'
import { Outbox, type Sender } from './outbox.ts'
import type { Status } from './status.ts'

const TOO_LATE: Status = { code: 'DEADLINE_EXCEEDED', message: 'Deadline exceeded' }

/** Serves one call. If either of the first two throws, the call ends with that error. */
export interface Handler {
  /** Comes for the first message, and then once for each `read`, as does `onHalfClose`. */
  onMessage(bytes: Buffer): void
  onHalfClose(): void
  /** A message found no room in the budget, or its key revoked, and no more can be read. By default the call ends. */
  onRefusal?(status: Status): void
  /** The client has taken some of what was sent. */
  onWritten?(): void
  /** The server is no longer ready, and serves on. */
  onDrain?(): void
  /** The server is closing, so the call should end when it has answered what it has. */
  onShutdown?(): void
  /** The call is over, however that came about. */
  onEnd?(): void
}

/** If it throws, the call ends with that error. */
export type Method = (call: Call) => Handler

/** One gRPC call, whose messages are bytes. It ends once, and gives back all that it holds when it does. */
export class Call implements Recipient, Sender {
  readonly context: Context
  readonly headers: IncomingHttpHeaders
  /** Whether the client may keep it waiting between messages. */
  isPatient = true
  readonly #stream: ServerHttp2Stream
  readonly #socket: Socket
  readonly #inbox: Inbox
  readonly #outbox: Outbox
  readonly #onEnd: (call: Call) => void
  #api: Api = 'unknown'
  #handler: Handler | undefined
  #deadline: NodeJS.Timeout | undefined
  #state: 'open' | 'finishing' | 'over' = 'open'

  constructor(
    context: Context,
    stream: ServerHttp2Stream,
    headers: IncomingHttpHeaders,
    socket: Socket,
    onEnd: (call: Call) => void,
  ) {
    const { memory } = context.service
    this.context = context
    this.headers = headers
    this.#stream = stream
    this.#socket = socket
    this.#onEnd = onEnd
    this.#inbox = new Inbox(stream, headers['grpc-encoding'], memory, this)
    this.#outbox = new Outbox(stream, memory, this)
    // A stream that is reset with no error closes only once it has been read to its end.
    stream.on('aborted', this.#end).on('close', this.#end)
  }

  /** False once it has been given its status, or its client has left. */
  get open(): boolean {
    return this.#state === 'open'
  }

  get hasRoom(): boolean {
    return this.#outbox.hasRoom
  }

  get session(): Http2Session | undefined {
    return this.#stream.session
  }

  get peer(): string {
    const socket = this.#socket
    return socket.remoteAddress ? `${socket.remoteAddress}:${socket.remotePort}` : 'unknown'
  }

  /** What it needs of its client, if anything. This changes whenever the client gets further with it. */
  get wait(): string | undefined {
    if (this.#outbox.writing) return `write ${this.#outbox.writes}`
    const { isReading, isWithinMessage, receivedBytes } = this.#inbox
    return isReading && (isWithinMessage || !this.isPatient) ? `byte ${receivedBytes}` : undefined
  }

  get stride(): string | undefined {
    return this.#inbox.stride
  }

  /** A call that is refused ends before any message is read. */
  start(api: Api, method: Method): void {
    const { options } = this.context
    this.#api = api
    try {
      const refusal = authorityRefusal(options, this.headers) ?? keyRefusal(options, this.headers, api)
      if (refusal) return this.finish(refusal)
      const timeout = this.headers['grpc-timeout']
      if (timeout !== undefined) this.#deadline = setDeadline(String(timeout), () => this.#expire())
      this.#handler = method(this)
    } catch (error) {
      this.finish(this.failureOf(error))
    }
  }

  /** Asks for the next message. Until then, HTTP/2's flow control holds the client back. */
  read(): void {
    this.#inbox.read()
  }

  /** Compresses what it sends, if the server is set to. */
  compress(): void {
    const { compressionLevel } = this.context.options
    if (compressionLevel !== undefined) this.#outbox.compress(this.headers['grpc-accept-encoding'], compressionLevel)
  }

  send(frame: Buffer): void {
    if (this.open) this.#outbox.send(frame)
  }

  /** Sends a last message, and OK. */
  reply(frame: Buffer): void {
    if (this.open) this.#outbox.add(frame)
    this.finish()
  }

  /** The status follows the messages that have been sent. */
  finish(status?: Status): void {
    if (!this.open) return
    this.#state = 'finishing'
    this.#outbox.finish(status)
    this.#inbox.close()
  }

  /** Ends it without waiting for the client, which sees CANCELLED. The connection's other calls go on. */
  reset(): void {
    // Node puts off only this code while it reads. With another, it could free the stream from under its parser.
    this.#stream.close(constants.NGHTTP2_CANCEL)
    this.#stream.destroy()
  }

  /** Logs what was not thrown on purpose. */
  failureOf(thrown: unknown): Failure {
    if (!(thrown instanceof ConsortError)) this.context.options.log.error({ err: thrown }, 'failed to handle a call')
    const { code, message } = toFailure(thrown)
    return { code, message: this.context.service.redact(message) }
  }

  drain(): void {
    if (this.open) this.#handler?.onDrain?.()
  }

  shutDown(): void {
    if (this.open) this.#handler?.onShutdown?.()
  }

  receive(message: Buffer | undefined): void {
    if (!this.open) return
    try {
      const refusal = keyRefusal(this.context.options, this.headers, this.#api)
      if (refusal) this.refuse(refusal)
      else if (message) this.#handler!.onMessage(message)
      else this.#handler!.onHalfClose()
    } catch (error) {
      this.finish(this.failureOf(error))
    }
  }

  refuse(status: Status): void {
    if (this.#handler?.onRefusal) this.#handler.onRefusal(status)
    else this.finish(status)
  }

  written(): void {
    if (this.open) this.#handler!.onWritten?.()
  }

  /** The stream stays for as long as its client leaves its own side open, and the call need not. */
  statusSent(): void {
    // The runtime may be on the stack, and must not be cancelled from within.
    process.nextTick(this.#end)
  }

  /** Its work stops now, even if the status has to wait for a client that is not reading. */
  #expire(): void {
    this.finish(TOO_LATE)
    this.#dismissHandler()
  }

  #dismissHandler(): void {
    const handler = this.#handler
    this.#handler = undefined
    handler?.onEnd?.()
  }

  readonly #end = (): void => {
    if (this.#state === 'over') return
    this.#state = 'over'
    clearTimeout(this.#deadline)
    this.#dismissHandler()
    this.#outbox.discard()
    this.#inbox.close()
    this.#onEnd(this)
  }
}
