import { fstatSync, readSync } from 'node:fs'

/** Where the bytes of a string or message lie. */
export interface Span {
  readonly start: number
  readonly end: number
}

export interface Field extends Span {
  readonly id: number
  /** Of a number. */
  readonly value: number
}

const [VARINT, FIXED_64, SIZED, FIXED_32] = [0, 1, 2, 5]
const WINDOW_BYTES = 2 ** 14
const LONGEST_VARINT_BYTES = 10
const NOTHING: Span = { start: 0, end: 0 }

/** protobufjs reads only what is in memory, so this walks a file's fields through a small window. */
export class ProtobufFile {
  readonly whole: Span
  readonly #descriptor: number
  readonly #path: string
  readonly #window = Buffer.alloc(WINDOW_BYTES)
  #windowStart = -Infinity

  constructor(descriptor: number, path: string) {
    this.#descriptor = descriptor
    this.#path = path
    this.whole = { start: 0, end: fstatSync(descriptor).size }
  }

  /** A message that is absent has none. */
  all({ start, end }: Span = NOTHING, id: number): Field[] {
    const fields: Field[] = []
    for (let at = start; at < end;) {
      const field = this.#fieldAt(at)
      if (field.end > end) throw this.malformed('it is cut short or corrupt')
      if (field.id === id) fields.push(field)
      at = field.end
    }
    return fields
  }

  find(message: Span | undefined, id: number): Field | undefined {
    return this.all(message, id).at(-1)
  }

  text({ start, end }: Span = NOTHING): string {
    const length = Math.min(end - start, WINDOW_BYTES)
    const at = this.#show(start, length)
    return this.#window.toString('utf8', at, at + length)
  }

  malformed(why: string): Error {
    return new Error(`${this.#path} is not an ONNX model: ${why}`)
  }

  #fieldAt(at: number): Field {
    const [tag, afterTag] = this.#varintAt(at)
    const [id, kind] = [Math.floor(tag / 8), tag % 8]
    if (id === 0 || ![VARINT, FIXED_64, SIZED, FIXED_32].includes(kind)) throw this.malformed('it is not protobuf')
    if (kind === FIXED_64 || kind === FIXED_32) {
      const end = afterTag + (kind === FIXED_64 ? 8 : 4)
      return { id, value: 0, start: end, end }
    }
    const [value, start] = this.#varintAt(afterTag)
    return { id, value, start, end: kind === SIZED ? start + value : start }
  }

  #varintAt(at: number): [value: number, end: number] {
    const first = this.#show(at, LONGEST_VARINT_BYTES)
    for (let value = 0, length = 0; length < LONGEST_VARINT_BYTES; length++) {
      const byte = this.#window[first + length]!
      value += (byte & 0x7f) * 128 ** length
      if (byte < 0x80) return [value, at + length + 1]
    }
    throw this.malformed('it is not protobuf')
  }

  /** Moves the window over some bytes, and gives their place in it. */
  #show(at: number, length: number): number {
    if (at < this.#windowStart || at + length > this.#windowStart + WINDOW_BYTES) {
      this.#window.fill(0, readSync(this.#descriptor, this.#window, 0, WINDOW_BYTES, at))
      this.#windowStart = at
    }
    return at - this.#windowStart
  }
}
