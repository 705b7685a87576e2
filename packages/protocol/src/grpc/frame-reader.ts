import { FRAME_HEADER_BYTES } from './frame.ts'

/** Cuts the bytes of a call into messages. One that lies within a chunk is a view of it, and any other is copied once. */
export class FrameReader {
  /** What has been added and not taken. */
  byteLength = 0
  readonly #chunks: Buffer[] = []
  /** Into the first chunk. */
  #offset = 0

  add(chunk: Buffer): void {
    this.#chunks.push(chunk)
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
    if (this.byteLength < frameBytes) return undefined
    const chunk = this.#gather(frameBytes)
    const message = chunk.subarray(this.#offset + FRAME_HEADER_BYTES, this.#offset + frameBytes)
    this.byteLength -= frameBytes
    this.#offset += frameBytes
    if (this.#offset === chunk.length) {
      this.#chunks.shift()
      this.#offset = 0
    }
    return message
  }

  clear(): void {
    this.#chunks.length = this.byteLength = this.#offset = 0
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
