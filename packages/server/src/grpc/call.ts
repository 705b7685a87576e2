import { constants, type Http2Session, type IncomingHttpHeaders } from 'node:http2'
import { ConsortError, invalidArgument, toFailure, type Failure } from '@consort/tensor'
import type { Metadata } from '@grpc/grpc-js'
import type { Context } from './options.ts'
import { Outbox } from './outbox.ts'
import type { Transport } from './server.ts'

/** So much of a message may arrive uncounted, so that probes are answered while the memory budget is full. */
const FREE_BYTES = 64 * 1024

/** Serves one call. If either of the first two throws, the call ends with that error. */
export interface Handler {
  /** Comes once for each `read`, as does `onHalfClose`. */
  onMessage(bytes: Buffer): void
  onHalfClose(): void
  /** The memory budget has no room for a message that is arriving, and no more can be read. By default the call ends. */
  onOverflow?(failure: Failure): void
  /** The client has taken some of what was sent. */
  onWritten?(): void
  /** The server is closing, so the call should end when it has answered what it has. */
  onShutdown?(): void
  /** The call is over, however that came about. */
  onEnd?(): void
}

export type Method = (call: Call, metadata: Metadata) => Handler

/** One gRPC call, whose messages are bytes. It ends once, and gives back all that it holds when it does. */
export class Call {
  readonly context: Context
  /** Whether the client may keep it waiting between messages. */
  isPatient = true
  readonly #transport: Transport
  readonly #outbox: Outbox
  #handler: Handler | undefined
  #open = true
  #reading = false
  #receivedBytes = 0
  /** Of the message that is on its way. */
  #arrivedBytes = 0
  #admittedBytes = 0

  constructor(context: Context, transport: Transport) {
    this.context = context
    this.#transport = transport
    this.#outbox = new Outbox(transport, context.service.memory, () => this.#open && this.#handler!.onWritten?.())
  }

  /** False once it has been given its status, or its client has left. */
  get open(): boolean {
    return this.#open
  }

  get hasRoom(): boolean {
    return this.#outbox.hasRoom
  }

  get session(): Http2Session | undefined {
    return this.#transport.stream.session
  }

  get headers(): IncomingHttpHeaders {
    return this.#transport.headers
  }

  get peer(): string {
    return this.#transport.wire.getPeer()
  }

  /** What it needs of its client, if anything. This changes whenever the client gets further with it. */
  get wait(): string | undefined {
    if (this.#outbox.writing) return `write ${this.#outbox.writes}`
    return this.#reading && (this.#arrivedBytes > 0 || !this.isPatient) ? `byte ${this.#receivedBytes}` : undefined
  }

  start(method: Method, onEnd: () => void): void {
    this.#transport.stream.on('data', (chunk: Buffer) => this.#arrive(chunk.length))
    this.#transport.wire.start({
      onReceiveMetadata: (metadata) => {
        this.#handler = method(this, metadata)
        this.read()
      },
      onReceiveMessage: (bytes: Buffer) => this.#deliver(bytes),
      onReceiveHalfClose: () => this.#deliver(undefined),
      // Despite its name, this comes at the end of every call.
      onCancel: () => {
        this.#open = false
        this.#handler?.onEnd?.()
        this.#outbox.discard()
        this.#refund()
        onEnd()
      },
    })
  }

  /** Asks for the next message. Until then, HTTP/2's flow control holds the client back. */
  read(): void {
    if (this.#reading) return
    this.#reading = true
    // A message that is waiting would be delivered at once, and a run of them would overflow the stack.
    queueMicrotask(() => this.#transport.wire.startRead())
  }

  /** Compresses what it sends, if the server is set to. */
  compress(): void {
    const { compressionLevel } = this.context.options
    if (compressionLevel !== undefined) this.#outbox.compress(compressionLevel)
  }

  send(frame: Buffer): void {
    if (this.#open) this.#outbox.send(frame)
  }

  /** The status follows the messages that have been sent. */
  finish(failure?: Failure): void {
    if (!this.#open) return
    this.#open = false
    this.#outbox.finish(failure)
  }

  /** Ends it without waiting for the client, which sees CANCELLED. The connection's other calls go on. */
  reset(): void {
    this.#transport.stream.close(constants.NGHTTP2_CANCEL)
    this.#transport.stream.destroy()
  }

  /** Logs what was not thrown on purpose. */
  failureOf(thrown: unknown): Failure {
    if (!(thrown instanceof ConsortError)) this.context.options.log.error({ err: thrown }, 'failed to handle a call')
    return toFailure(thrown)
  }

  shutDown(): void {
    if (this.#open) this.#handler?.onShutdown?.()
  }

  #arrive(byteLength: number): void {
    this.#receivedBytes += byteLength
    this.#arrivedBytes += byteLength
    if (!this.#open || this.#arrivedBytes <= FREE_BYTES) return
    const refusal = this.context.service.memory.admit(byteLength)
    if (!refusal) return void (this.#admittedBytes += byteLength)
    this.#reading = false
    this.#transport.stream.pause()
    if (this.#handler!.onOverflow) this.#handler!.onOverflow(refusal)
    else this.finish(refusal)
  }

  #deliver(message: Buffer | undefined): void {
    const isCutShort = !message && this.#arrivedBytes > 0
    this.#reading = false
    this.#arrivedBytes = 0
    // From here the runtime counts its own copy.
    this.#refund()
    if (!this.#open) return
    try {
      if (isCutShort) throw invalidArgument('the call ended in the middle of a message')
      if (message) this.#handler!.onMessage(message)
      else this.#handler!.onHalfClose()
    } catch (error) {
      this.finish(this.failureOf(error))
    }
  }

  #refund(): void {
    const byteLength = this.#admittedBytes
    this.#admittedBytes = 0
    if (byteLength > 0) this.context.service.memory.refund(byteLength)
  }
}
