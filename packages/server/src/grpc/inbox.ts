// The messages of a call on their way in.
import type { ServerHttp2Stream } from 'node:http2'
import type { Transform } from 'node:stream'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { FrameReader } from '@consort/protocol'
import type { MemoryAccount } from '@consort/runtime'
import { totalLength, type Failure } from '@consort/tensor'
import { ACCEPTED_CODINGS, codingNamed } from '../codings.ts'
import { DRIP } from '../limits.ts'
import type { Status } from './status.ts'

/** So much of a message needs no admission, so that probes are answered while requests fill their half of the budget. */
const FREE_BYTES = 64 * 1024
const PIECES_PER_TURN = 32
const PROTOBUF_LIMIT_BYTES = 2 ** 31 - 1
const CUT_SHORT: Status = { code: 'INVALID_ARG', message: 'the call ended in the middle of a message' }

/** None of these may throw. */
export interface Recipient {
  /** Undefined once the client has closed its side. */
  receive(message: Buffer | undefined): void
  /** The memory budget has no room for a message. */
  refuse(failure: Failure): void
  /** A message cannot be read. */
  finish(status: Status): void
}

/** A few pieces in each turn of the event loop, since a message may have gigabytes. */
async function join(pieces: readonly Buffer[]): Promise<Buffer> {
  const whole = Buffer.allocUnsafe(totalLength(pieces))
  let offset = 0
  for (const [index, piece] of pieces.entries()) {
    offset += piece.copy(whole, offset)
    if (index % PIECES_PER_TURN === PIECES_PER_TURN - 1) await nextTurn()
  }
  return whole
}

export class Inbox {
  receivedBytes = 0
  readonly #stream: ServerHttp2Stream
  readonly #encoding: unknown
  readonly #memory: MemoryAccount
  readonly #recipient: Recipient
  readonly #frames = new FrameReader()
  /** It is `idle` between the delivery of one message and the `read` that asks for the next. */
  #state: 'reading' | 'inflating' | 'idle' | 'closed' = 'reading'
  #isDelivering = false
  #isHalfClosed = false
  #inflater: Transform | undefined
  #admittedBytes = 0
  #messages = 0

  /** It reads the first message unasked. */
  constructor(stream: ServerHttp2Stream, encoding: unknown, memory: MemoryAccount, recipient: Recipient) {
    this.#stream = stream
    this.#encoding = encoding
    this.#memory = memory
    this.#recipient = recipient
    stream.on('data', (chunk: Buffer) => this.#arrive(chunk))
    stream.on('end', () => {
      this.#isHalfClosed = true
      this.#deliver()
    })
  }

  get isReading(): boolean {
    return this.#state === 'reading'
  }

  get isWithinMessage(): boolean {
    return this.#frames.byteLength > 0
  }

  /** Set while a message is arriving. It changes whenever that has got well on, which a trickle does not do. */
  get stride(): string | undefined {
    if (!this.isReading || !this.isWithinMessage) return undefined
    return `${this.#messages} ${Math.floor(this.#frames.byteLength / DRIP.bytes)}`
  }

  /** Asks for the next message, which never comes before this returns. */
  read(): void {
    if (this.#state !== 'idle') return
    this.#state = 'reading'
    if (!this.#isDelivering) queueMicrotask(() => this.#deliver())
  }

  /** What still arrives is dropped. Node keeps a stream until all of it has been read. */
  close(): void {
    this.#stop()
    if (!this.#isHalfClosed) this.#stream.resume()
  }

  /** Requests may fill half of the budget. */
  get #limitBytes(): number {
    return Math.min(this.#memory.limitBytes / 2, PROTOBUF_LIMIT_BYTES)
  }

  #arrive(chunk: Buffer): void {
    if (this.#state === 'closed') return
    this.receivedBytes += chunk.length
    this.#frames.add(chunk)
    const heldBytes = this.#frames.byteLength
    if (!this.#admit(chunk.length, heldBytes)) return
    this.#deliver()
    if (heldBytes <= FREE_BYTES && this.isReading && this.isWithinMessage) this.#keepStart()
  }

  /** Even the start of a small message counts once it has to be kept, since thousands of calls may each leave one. */
  #keepStart(): void {
    const byteLength = Math.max(this.#frames.byteLength - this.#admittedBytes, 0)
    const refusal = this.#memory.overflow(byteLength)
    if (refusal) return this.#overflow(refusal)
    this.#memory.charge(byteLength)
    this.#admittedBytes += byteLength
  }

  /** Hands over what is whole for as long as it is asked to. After that, HTTP/2's flow control holds the client back. */
  #deliver(): void {
    this.#isDelivering = true
    while (this.#state === 'reading' && this.#deliverNext());
    this.#isDelivering = false
    if (this.#state === 'reading') this.#stream.resume()
    else if (this.#state !== 'closed') this.#stream.pause()
  }

  /** False if that takes more bytes. */
  #deliverNext(): boolean {
    const frames = this.#frames
    const byteLength = frames.peekLength()
    if (byteLength !== undefined) {
      if (!this.#fits(byteLength)) return false
      const { isCompressed } = frames
      const message = frames.take()
      if (message) {
        if (isCompressed) this.#inflate(message)
        else this.#hand(message)
        return true
      }
    }
    if (!this.#isHalfClosed) return false
    if (this.isWithinMessage) return this.#fail(CUT_SHORT)
    this.#state = 'closed'
    this.#recipient.receive(undefined)
    return false
  }

  #hand(message: Buffer): void {
    this.#state = 'idle'
    this.#messages++
    // From here the runtime counts its own copy.
    this.#refund()
    this.#recipient.receive(message)
  }

  /** What comes out of zlib is limited and counted like what comes off the wire. */
  #inflate(compressed: Buffer): void {
    const coding = codingNamed(this.#encoding)
    if (!coding) {
      const message = `a message is compressed, and grpc-encoding is '${this.#encoding ?? ''}'; use one of ${ACCEPTED_CODINGS}`
      return void this.#fail({ code: 'UNSUPPORTED', message })
    }
    const inflater = (this.#inflater = coding.createInflater({ chunkSize: FREE_BYTES }))
    const pieces: Buffer[] = []
    let byteLength = 0
    this.#state = 'inflating'
    inflater.on('data', (piece: Buffer) => {
      byteLength += piece.length
      if (!inflater.destroyed && this.#fits(byteLength) && this.#admit(piece.length, byteLength)) pieces.push(piece)
    })
    inflater.on('error', ({ message }) => {
      this.#fail({ code: 'INTERNAL', message: `a message is not valid ${coding.name}: ${message}` })
    })
    inflater.on(
      'end',
      () => void join(pieces.splice(0)).then((whole) => this.#state === 'inflating' && this.#hand(whole)),
    )
    inflater.end(compressed)
    this.#refund()
  }

  #fits(byteLength: number): boolean {
    if (byteLength <= this.#limitBytes) return true
    const message = `a message is larger than the limit of ${this.#limitBytes} bytes (--memory-budget)`
    return this.#fail({ code: 'RESOURCE_EXHAUSTED', message })
  }

  /** Counts the latest bytes of a message that has grown to `totalBytes`. */
  #admit(byteLength: number, totalBytes: number): boolean {
    if (totalBytes <= FREE_BYTES) return true
    const refusal = this.#memory.admit(byteLength)
    if (refusal) this.#overflow(refusal)
    else this.#admittedBytes += byteLength
    return !refusal
  }

  #overflow(refusal: Failure): void {
    this.#stream.pause()
    this.#stop()
    this.#recipient.refuse(refusal)
  }

  #fail(status: Status): false {
    this.#stop()
    this.#recipient.finish(status)
    return false
  }

  #stop(): void {
    this.#state = 'closed'
    this.#inflater?.destroy()
    this.#frames.clear()
    this.#refund()
  }

  #refund(): void {
    const byteLength = this.#admittedBytes
    this.#admittedBytes = 0
    if (byteLength > 0) this.#memory.refund(byteLength)
  }
}
