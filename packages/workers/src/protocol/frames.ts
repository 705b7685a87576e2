/*
 * Every message between the coordinator and a worker is one frame, little-endian:
 *
 *   │ kind │ word count │ detail bytes │ words …            │ detail …   │
 *     u32      u32           u32         u64 each, < 2^53     UTF-8 JSON
 *
 * What a job always needs is in the words, which each language reads with one call. The detail holds the rest, and the
 * usual job has none. Its JSON is KServe's: integers are exact to 64 bits, and NaN and the infinities are bare.
 */
import { parseJson, stringifyJson } from '@consort/protocol'

const HEADER_BYTES = 12
const WORD_BYTES = 8
const MAX_FRAME_BYTES = 2 ** 27
const BUFFER_BYTES = 16 * 1024
const FIRST_PRINTABLE = 32

export interface Frame {
  readonly kind: number
  readonly words: readonly number[]
  readonly detail?: unknown
}

/** Collects frames, so that several cross in one write. */
export class FrameWriter {
  #buffer = Buffer.allocUnsafeSlow(BUFFER_BYTES)
  #view = viewOf(this.#buffer)
  #length = 0

  add({ kind, words, detail }: Frame): void {
    const text = detail === undefined ? '' : stringifyJson(detail)
    const detailBytes = text === '' ? 0 : Buffer.byteLength(text)
    const frameBytes = HEADER_BYTES + words.length * WORD_BYTES + detailBytes
    if (frameBytes > MAX_FRAME_BYTES) throw new RangeError(`a message of ${frameBytes} bytes is too long for a worker`)
    if (this.#length + frameBytes > this.#buffer.length) this.#resize(2 * this.#length + frameBytes)

    const view = this.#view
    let at = this.#length
    view.setUint32(at, kind, true)
    view.setUint32(at + 4, words.length, true)
    view.setUint32(at + 8, detailBytes, true)
    at += HEADER_BYTES
    for (let index = 0; index < words.length; index++, at += WORD_BYTES) {
      view.setUint32(at, words[index]!, true)
      view.setUint32(at + 4, words[index]! / 2 ** 32, true)
    }
    if (detailBytes > 0) this.#buffer.write(text, at)
    this.#length += frameBytes
  }

  /** Gives all that has been added to `write`, which must not keep the buffer. */
  drain(write: (buffer: Buffer, byteLength: number) => void): void {
    const length = this.#length
    this.#length = 0
    if (length > 0) write(this.#buffer, length)
    if (this.#buffer.length > BUFFER_BYTES) this.#resize(BUFFER_BYTES)
  }

  #resize(byteLength: number): void {
    const old = this.#buffer
    this.#view = viewOf((this.#buffer = Buffer.allocUnsafeSlow(byteLength)))
    old.copy(this.#buffer, 0, 0, this.#length)
  }
}

/** Cuts a stream of bytes into frames. */
export class FrameReader {
  /** The start of a frame, and how many bytes it takes to go on. */
  #pieces: Buffer[] = []
  #heldBytes = 0
  #neededBytes = 0

  /** Keeps nothing of `chunk`. Throws at a malformed frame, after `onFrame` has had those before it. */
  push(chunk: Buffer, length: number, onFrame: (frame: Frame) => void): void {
    if (this.#heldBytes > 0) {
      this.#pieces.push(Buffer.from(chunk.subarray(0, length)))
      length = this.#heldBytes += length
      if (length < this.#neededBytes) return
      chunk = Buffer.concat(this.#pieces.splice(0))
      this.#heldBytes = 0
    }
    const view = viewOf(chunk)
    for (let at = 0; at < length;) {
      // Text that a model has written to its socket may be shorter than a header, and would never be read.
      if (chunk[at]! >= FIRST_PRINTABLE) throw new RangeError('it is no frame')
      if (at + HEADER_BYTES > length) return this.#hold(chunk.subarray(at, length), HEADER_BYTES)
      const count = view.getUint32(at + 4, true)
      const detailStart = at + HEADER_BYTES + count * WORD_BYTES
      const end = detailStart + view.getUint32(at + 8, true)
      if (end - at > MAX_FRAME_BYTES) throw new RangeError(`a frame of ${end - at} bytes is too long`)
      if (end > length) return this.#hold(chunk.subarray(at, length), end - at)

      const words: number[] = []
      for (let word = at + HEADER_BYTES; word < detailStart; word += WORD_BYTES) {
        const low = view.getUint32(word, true)
        const high = view.getUint32(word + 4, true)
        if (high >= 2 ** 21) throw new RangeError('a word is too large')
        words.push(high === 0 ? low : high * 2 ** 32 + low)
      }
      const detail = end > detailStart ? parseJson(chunk.subarray(detailStart, end)) : undefined
      onFrame({ kind: view.getUint32(at, true), words, detail })
      at = end
    }
  }

  #hold(start: Buffer, neededBytes: number): void {
    this.#pieces = [Buffer.from(start)]
    this.#heldBytes = start.length
    this.#neededBytes = neededBytes
  }
}

function viewOf(bytes: Buffer): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length)
}
