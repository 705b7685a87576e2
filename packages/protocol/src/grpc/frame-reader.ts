import { FRAME_HEADER_BYTES } from './frame.ts'

/** A larger message is copied as it arrives, once a part of it is here, so that a claimed length reserves little. */
const LARGE_BYTES = 1024 * 1024
const FIRST_PART = 1 / 16

/** Cuts the bytes of a call into messages. One that lies within a chunk is a view of it, and any other is copied once. */
export class FrameReader {
  /** What has been added and not taken. */
  byteLength = 0
  readonly #chunks: Buffer[] = []
  /** Into the first chunk. */
  #offset = 0

  /** The large message whose header is the first chunk. */
  #large: { readonly message: Buffer; filled: number } | undefined

  add(chunk: Buffer): void {
    const large = this.#large
    const copied = large ? chunk.copy(large.message, large.filled) : 0
    if (large) large.filled += copied
    if (copied < chunk.length) this.#chunks.push(copied > 0 ? chunk.subarray(copied) : chunk)
    this.byteLength += chunk.length
  }

  /** The length that the next message claims, once its header is here. */
  peekLength(): number | undefined {
    if (this.byteLength < FRAME_HEADER_BYTES) return undefined
    return this.#gather(FRAME_HEADER_BYTES).readUInt32BE(this.#offset + 1)
  }

  /** For a message whose header is here. */
  get isCompressed(): boolean {
    return this.#gather(FRAME_HEADER_BYTES)[this.#offset] === 1
  }

  /** The next message, once all of it is here. */
  take(): Buffer | undefined {
    const frameBytes = FRAME_HEADER_BYTES + (this.peekLength() ?? Infinity)
    if (this.byteLength < frameBytes) {
      if (!this.#large && frameBytes > LARGE_BYTES && this.byteLength > frameBytes * FIRST_PART)
        this.#startLarge(frameBytes)
      return undefined
    }
    const chunkBytes = this.#large ? FRAME_HEADER_BYTES : frameBytes
    const chunk = this.#gather(chunkBytes)
    const message = this.#large?.message ?? chunk.subarray(this.#offset + FRAME_HEADER_BYTES, this.#offset + frameBytes)
    this.#large = undefined
    this.byteLength -= frameBytes
    this.#offset += chunkBytes
    if (this.#offset === chunk.length) {
      this.#chunks.shift()
      this.#offset = 0
    }
    return message
  }

  clear(): void {
    this.#chunks.length = this.byteLength = this.#offset = 0
    this.#large = undefined
  }

  #startLarge(frameBytes: number): void {
    const start = this.#gather(this.byteLength).subarray(this.#offset)
    const message = Buffer.allocUnsafeSlow(frameBytes - FRAME_HEADER_BYTES)
    this.#large = { message, filled: start.copy(message, 0, FRAME_HEADER_BYTES) }
    this.#chunks.splice(0, Infinity, Buffer.from(start.subarray(0, FRAME_HEADER_BYTES)))
    this.#offset = 0
  }

  /** Gives the first chunk, after joining the others to it if it has fewer than these bytes left. */
  #gather(byteLength: number): Buffer {
    const chunks = this.#chunks
    if (chunks[0]!.length - this.#offset < byteLength) {
      chunks[0] = chunks[0]!.subarray(this.#offset)
      chunks.push(Buffer.concat(chunks.splice(0)))
      this.#offset = 0
    }
    return chunks[0]!
  }
}
