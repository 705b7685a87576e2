// The messages of a call on their way out, and then its status.
import { deflate, gzip } from 'node:zlib'
import { FRAME_HEADER_BYTES, toCompressedFrame } from '@consort/protocol'
import type { MemoryAccount } from '@consort/runtime'
import type { Failure } from '@consort/tensor'
import { Metadata } from '@grpc/grpc-js'
import type { Transport } from './server.ts'
import { toStatus } from './status.ts'

/** Small messages share a write. A large one takes several, which shows whether its reader is moving. */
const WRITE_BYTES = 128 * 1024
const ROOM_BYTES = 32 * 1024
/** A trip to zlib's threads costs more than it saves on less. */
const COMPRESS_FROM_BYTES = 1024
const CODINGS = { gzip, deflate }

/** A message, or what is left of one. It has no bytes while it is being compressed. */
interface Entry {
  bytes: Buffer | undefined
}

export class Outbox {
  /** How many writes have finished. */
  writes = 0
  /** Whether one waits for the client. */
  writing = false
  readonly #transport: Transport
  readonly #memory: MemoryAccount
  readonly #onWritten: () => void
  readonly #entries: Entry[] = []
  /** Counted against the memory budget. */
  #unsentBytes = 0
  #compression: { readonly coding: keyof typeof CODINGS; readonly level: number } | undefined
  #ending: { readonly failure: Failure | undefined } | undefined
  #discarded = false

  constructor(transport: Transport, memory: MemoryAccount, onWritten: () => void) {
    this.#transport = transport
    this.#memory = memory
    this.#onWritten = onWritten
  }

  /** A message may be sent regardless, but one that can wait should. */
  get hasRoom(): boolean {
    return this.#unsentBytes < ROOM_BYTES
  }

  /** Before the first message. It does nothing for a client that accepts neither coding. */
  compress(level: number): void {
    const accepted = String(this.#transport.headers['grpc-accept-encoding']).split(/\s*,\s*/)
    const coding = (['gzip', 'deflate'] as const).find((name) => accepted.includes(name))
    this.#compression = coding && { coding, level }
  }

  send(frame: Buffer): void {
    const entry: Entry = { bytes: frame }
    this.#entries.push(entry)
    this.#count(frame.length)
    if (!this.#compression || frame.length < COMPRESS_FROM_BYTES) return this.#write()
    const { coding, level } = this.#compression
    entry.bytes = undefined
    CODINGS[coding](frame.subarray(FRAME_HEADER_BYTES), { level }, (error, compressed) => {
      if (this.#discarded) return
      // Each message says for itself whether it is compressed.
      entry.bytes = error || compressed.length >= frame.length ? frame : toCompressedFrame(compressed)
      this.#count(entry.bytes.length - frame.length)
      this.#write()
    })
  }

  /** The status follows the messages. */
  finish(failure: Failure | undefined): void {
    this.#ending = { failure }
    this.#write()
  }

  /** For when the call is over. */
  discard(): void {
    this.#discarded = true
    this.#entries.length = 0
    this.#count(-this.#unsentBytes)
  }

  #write(): void {
    const { stream, wire } = this.#transport
    // grpc-js ends the stream by itself at the deadline.
    if (this.#discarded || !stream.writable || stream.closed) return
    if (!this.writing && this.#entries[0]?.bytes) {
      if (!stream.headersSent) wire.sendMetadata(this.#metadata())
      const bytes = this.#take()
      this.writing = true
      stream.write(bytes, (error) => error || this.#written(bytes.length))
    }
    if (this.#ending && this.#entries.length === 0) wire.sendStatus(toStatus(this.#ending.failure))
  }

  #written(byteLength: number): void {
    if (this.#discarded) return
    this.writing = false
    this.writes++
    this.#write()
    this.#count(-byteLength)
    this.#onWritten()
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

  #metadata(): Metadata {
    const metadata = new Metadata()
    if (this.#compression) metadata.set('grpc-encoding', this.#compression.coding)
    return metadata
  }

  /** A refund can start work that sends here, so the state must be whole by then. */
  #count(byteLength: number): void {
    this.#unsentBytes += byteLength
    if (byteLength > 0) this.#memory.charge(byteLength)
    else if (byteLength < 0) this.#memory.refund(-byteLength)
  }
}
