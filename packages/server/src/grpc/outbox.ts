// The messages of a call on their way out, and then its status.
import type { OutgoingHttpHeaders, ServerHttp2Stream } from 'node:http2'
import { FRAME_HEADER_BYTES, toCompressedFrame } from '@consort/protocol'
import type { MemoryAccount } from '@consort/runtime'
import { ACCEPTED_CODINGS, CODINGS, type Coding } from '../codings.ts'
import { CONTENT_TYPE, toTrailers, type Status } from './status.ts'

/** Small messages share a write. A large one takes several, which shows whether its reader is moving. */
const WRITE_BYTES = 128 * 1024
const ROOM_BYTES = 32 * 1024
/** A trip to zlib's threads costs more than it saves on less. */
const COMPRESS_FROM_BYTES = 1024

const HEADERS = { ':status': 200, 'content-type': CONTENT_TYPE }
const BEFORE_MESSAGES = { waitForTrailers: true, sendDate: false }
const ALONE = { endStream: true, sendDate: false }

export interface Sender {
  /** The client has taken some of what was sent. */
  written(): void
  statusSent(): void
}

/** A message, or what is left of one. It has no bytes while it is being compressed. */
interface Entry {
  bytes: Buffer | undefined
}

export class Outbox {
  /** How many writes have finished. */
  writes = 0
  /** Whether one waits for the client. */
  writing = false
  readonly #stream: ServerHttp2Stream
  readonly #memory: MemoryAccount
  readonly #sender: Sender
  readonly #entries: Entry[] = []
  /** Counted against the memory budget. */
  #unsentBytes = 0
  #compression: { readonly coding: Coding; readonly level: number } | undefined
  #trailers: OutgoingHttpHeaders | undefined
  #isWriteDue = false
  #discarded = false

  constructor(stream: ServerHttp2Stream, memory: MemoryAccount, sender: Sender) {
    this.#stream = stream
    this.#memory = memory
    this.#sender = sender
  }

  /** A message may be sent regardless, but one that can wait should. */
  get hasRoom(): boolean {
    return this.#unsentBytes < ROOM_BYTES
  }

  /** Before the first message. It does nothing for a client that accepts neither coding. */
  compress(acceptEncoding: unknown, level: number): void {
    const accepted = String(acceptEncoding)
      .split(',')
      .map((name) => name.trim())
    const coding = CODINGS.find(({ name }) => accepted.includes(name))
    this.#compression = coding && { coding, level }
  }

  /** The message waits for the code that is running, so that all which that sends can share a write. */
  send(frame: Buffer): void {
    this.add(frame)
    if (this.writing || this.#isWriteDue) return
    this.#isWriteDue = true
    process.nextTick(() => {
      this.#isWriteDue = false
      this.#write()
    })
  }

  /** For a message that `finish` is about to follow. */
  add(frame: Buffer): void {
    const entry: Entry = { bytes: frame }
    this.#entries.push(entry)
    this.#count(frame.length)
    if (!this.#compression || frame.length < COMPRESS_FROM_BYTES) return
    const { coding, level } = this.#compression
    entry.bytes = undefined
    coding.compress(frame.subarray(FRAME_HEADER_BYTES), { level }, (error, compressed) => {
      if (this.#discarded) return
      // Each message says for itself whether it is compressed.
      entry.bytes = error || compressed.length >= frame.length ? frame : toCompressedFrame(compressed)
      this.#count(entry.bytes.length - frame.length)
      this.#write()
    })
  }

  /** The status follows the messages. */
  finish(status: Status | undefined): void {
    this.#trailers = toTrailers(status)
    this.#write()
  }

  /** For when the call is over. */
  discard(): void {
    this.#discarded = true
    this.#entries.length = 0
    this.#count(-this.#unsentBytes)
  }

  #write(): void {
    const stream = this.#stream
    if (this.#discarded || !stream.writable || stream.closed) return
    if (!this.writing && this.#entries[0]?.bytes) {
      if (!stream.headersSent) stream.respond(this.#headers(), BEFORE_MESSAGES)
      const bytes = this.#take()
      this.writing = true
      stream.write(bytes, (error) => error || this.#written(bytes.length))
    }
    if (this.#trailers && this.#entries.length === 0) this.#end(this.#trailers)
  }

  #end(trailers: OutgoingHttpHeaders): void {
    const stream = this.#stream
    if (!stream.headersSent) {
      stream.respond({ ...HEADERS, 'grpc-accept-encoding': ACCEPTED_CODINGS, ...trailers }, ALONE)
      return this.#sender.statusSent()
    }
    stream.on('wantTrailers', () => {
      stream.sendTrailers(trailers)
      this.#sender.statusSent()
    })
    stream.end()
  }

  #written(byteLength: number): void {
    if (this.#discarded) return
    this.writing = false
    this.writes++
    this.#write()
    this.#count(-byteLength)
    this.#sender.written()
  }

  #take(): Buffer {
    const pieces: Buffer[] = []
    let room = WRITE_BYTES
    let whole = 0
    for (const entry of this.#entries) {
      const { bytes } = entry
      if (!bytes || room === 0) break
      if (bytes.length > room) {
        pieces.push(bytes.subarray(0, room))
        entry.bytes = bytes.subarray(room)
        break
      }
      pieces.push(bytes)
      room -= bytes.length
      whole++
    }
    this.#entries.splice(0, whole)
    return pieces.length === 1 ? pieces[0]! : Buffer.concat(pieces)
  }

  #headers(): OutgoingHttpHeaders {
    return this.#compression ? { ...HEADERS, 'grpc-encoding': this.#compression.coding.name } : HEADERS
  }

  /** A refund can start work that sends here, so the state must be whole by then. */
  #count(byteLength: number): void {
    this.#unsentBytes += byteLength
    if (byteLength > 0) this.#memory.charge(byteLength)
    else if (byteLength < 0) this.#memory.refund(-byteLength)
  }
}
