// A reply whose body is a stream of messages. It is read on demand, and what it holds counts against the budget.
import type { Controller, Request, Transport } from '@consort/client'
import { EVENT_STREAM, EventReader, type InferResponse } from '@consort/protocol'
import type { Budget } from '@consort/scheduler'
import { ConsortError, messageOf, type Failure } from '@consort/tensor'
import { CHUNK_COST_BYTES, MOST_JSON_BYTES, Reply, UNUSABLE } from './reply.ts'

/** With this much unread, the socket is left alone. */
const READ_AHEAD_BYTES = 64 * 1024

export interface FarResponse extends Pick<InferResponse, 'outputs'>, Partial<Pick<InferResponse, 'parameters'>> {
  readonly final?: boolean | undefined
}

export const END_OF_STREAM: FarResponse = { outputs: [], final: true }

/** How one protocol's stream becomes responses. Each try has an instance of its own. */
export interface StreamFormat {
  readonly contentType: string
  /** The largest message, where that is less than the budget allows. */
  readonly limitBytes?: number
  /** What it keeps of the body, such as part of a message. */
  readonly heldBytes: number
  /** The messages that `chunk` completes. */
  split(chunk: Buffer): Buffer[]
  /** A failure is one that the far side states. Undefined is a message that makes no response. Throws for a malformed one. */
  decode(message: Buffer, reply: Reply): FarResponse | Failure | undefined
  /** For a body that ends before a final response. Undefined if the stream has been cut short. */
  end(reply: Reply): FarResponse | Failure | undefined
}

/** What the formats of server-sent events share. */
export class EventFormat {
  readonly contentType = EVENT_STREAM
  readonly limitBytes = MOST_JSON_BYTES
  protected readonly events = new EventReader()

  get heldBytes(): number {
    return this.events.heldBytes
  }

  split(chunk: Buffer): Buffer[] {
    return this.events.read(chunk)
  }
}

export class StreamReply extends Reply {
  readonly #budget: Budget
  readonly #limitBytes: number
  readonly #format: StreamFormat
  readonly #unread: Buffer[] = []
  /** Of the chunks in `#unread`, and the one whose messages are being given. */
  #unreadBytes = 0
  #chargedBytes = 0
  #hasEnded = false
  #isClosed = false
  #wake: (() => void) | undefined

  constructor(budget: Budget, limitBytes: number, format: StreamFormat) {
    super(budget, limitBytes)
    this.#budget = budget
    this.#limitBytes = Math.min(limitBytes, format.limitBytes ?? Infinity)
    this.#format = format
  }

  /** An error may come as a stream too, or as an ordinary body. */
  get #isStream(): boolean {
    return String(this.headers['content-type']).toLowerCase().startsWith(this.#format.contentType)
  }

  /**
   * Gives an entry for each message, those that arrived before a failure included. Unless one is final, `failure`,
   * `stated` or `status` says afterwards what went wrong. Throws for an answer that is malformed. Closes the connection,
   * however it is left.
   */
  async *responses(
    transport: Transport,
    request: Request,
    signal: AbortSignal,
  ): AsyncGenerator<FarResponse | undefined> {
    const format = this.#format
    void this.fetch(transport, request, signal).then(() => ((this.#hasEnded = true), this.#wake?.()))
    try {
      let isComplete = false
      for (let chunk; (chunk = await this.#read(signal)); this.#unreadBytes -= chunk.length + CHUNK_COST_BYTES) {
        // What follows the final response is read only so that the connection can serve again.
        for (const message of isComplete ? [] : format.split(chunk)) {
          const response = this.#decoded(() => format.decode(message, this))
          if (this.stated || signal.aborted) return
          yield response
          if ((isComplete = response?.final === true)) break
        }
      }
      if (isComplete || signal.aborted || this.failure || this.status !== 200) return
      if (!this.#isStream) {
        throw new Error(`${UNUSABLE}: its type is ${this.headers['content-type']}, and not ${format.contentType}`)
      }
      const last = this.#decoded(() => format.end(this))
      if (last) yield last
      else if (!this.stated) this.failure = { code: 'UNAVAILABLE', message: 'the stream ended before it was complete' }
    } finally {
      this.#isClosed = true
      this.onEnd()
      if (this.stated) this.failure = undefined
      this.controller?.abort(new ConsortError('CANCELLED', 'the stream is no longer read'))
      this.#charge(0)
    }
  }

  override onResponseData(controller: Controller, chunk: Buffer): void {
    if (!this.#isStream) return super.onResponseData(controller, chunk)
    if (this.#isClosed) return
    this.#unread.push(chunk)
    this.#unreadBytes += chunk.length + CHUNK_COST_BYTES
    this.#charge(this.#chargedBytes + chunk.length + CHUNK_COST_BYTES)
    if (this.#unreadBytes >= READ_AHEAD_BYTES) controller.pause()
    this.#wake?.()
  }

  #decoded(decode: () => FarResponse | Failure | undefined): FarResponse | undefined {
    try {
      const decoded = decode()
      if (!decoded || !('code' in decoded)) return decoded
      this.stated = decoded
      return undefined
    } catch (error) {
      throw new ConsortError('INTERNAL', `${UNUSABLE}: ${messageOf(error)}`)
    }
  }

  /** The next chunk. Undefined at the end of the body, or if there is no room. */
  async #read(signal: AbortSignal): Promise<Buffer | undefined> {
    while (this.#unread.length === 0 && !this.#hasEnded) {
      const woken = new Promise<void>((resolve) => (this.#wake = resolve))
      this.#charge(this.#format.heldBytes)
      this.controller?.resume()
      await woken
    }
    if (this.#unread.length === 0 || signal.aborted) return undefined
    const heldBytes = this.#format.heldBytes + this.#unreadBytes
    const excess =
      this.#format.heldBytes > this.#limitBytes
        ? `a response is larger than ${this.#limitBytes} bytes`
        : this.#budget.overflow(heldBytes - this.#chargedBytes)?.message
    if (excess) return void this.giveUp(excess)
    this.#charge(heldBytes)
    return this.#unread.shift()
  }

  #charge(totalBytes: number): void {
    const addedBytes = totalBytes - this.#chargedBytes
    this.#chargedBytes = totalBytes
    if (addedBytes < 0) this.#budget.refund(-addedBytes)
    else this.#budget.charge(addedBytes)
  }
}
