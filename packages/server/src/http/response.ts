import type { Socket } from 'node:net'
import { copyParts, totalLength } from '@consort/tensor'
import { formatHead, NO_FIELDS, withField, type Fields } from './head.ts'
import type { Request } from './request.ts'

type Piece = string | Uint8Array
/** Hears that the kernel has taken a write, or that it never will. */
export type OnWritten = (error?: Error | null) => void

/** Text, and then bytes. */
export interface Body {
  readonly text: string
  /** In UTF-8. */
  readonly textBytes: number
  readonly binary: readonly Uint8Array[]
}

/** Up to here a copy costs less than separate writes. */
const COPY_UP_TO_BYTES = 16 * 1024

/** Whether a response reads these bytes until it has been written. Others it copies at once. */
export function isBorrowed(binary: readonly Uint8Array[]): boolean {
  return totalLength(binary) > COPY_UP_TO_BYTES
}

/** Frames one response, and keeps it back while those before it on the connection are written. */
export class Response {
  /** May be turned off until the head is made. */
  keepAlive: boolean
  /** For the head, whatever the answer turns out to be. */
  extraFields = NO_FIELDS
  readonly #socket: Socket
  readonly #request: Request
  readonly #onFinish: OnWritten
  /** Set until it is this response's turn. */
  #waiting: [Piece, OnWritten | undefined][] | undefined
  /** A stream's head goes out with its first text. */
  #head = ''

  constructor(socket: Socket, request: Request, hasTurn: boolean, onFinish: OnWritten) {
    this.keepAlive = request.keepAlive
    this.#socket = socket
    this.#request = request
    this.#onFinish = onFinish
    if (!hasTurn) this.#waiting = []
  }

  get hasTurn(): boolean {
    return this.#waiting === undefined
  }

  get isLost(): boolean {
    return this.#socket.destroyed
  }

  takeTurn(): void {
    const waiting = this.#waiting!
    this.#waiting = undefined
    this.#socket.cork()
    for (const [piece, onWritten] of waiting) this.#write(piece, onWritten)
    this.#socket.uncork()
  }

  sendContinue(): void {
    this.#write('HTTP/1.1 100 Continue\r\n\r\n')
  }

  /** A whole response. Gives the number of bytes that it has copied, and that the kernel has not yet taken. */
  send(status: number, fields: Fields, { text, textBytes, binary }: Body): number {
    const binaryBytes = totalLength(binary)
    // In a 304 it would be taken for the length of the copy that the client has.
    if (status !== 304) fields = withField(fields, 'Content-Length', textBytes + binaryBytes)
    const head = this.#format(status, fields)
    let copied = head.length + textBytes
    if (this.#request.method === 'HEAD') {
      this.#write(head, this.#onFinish)
    } else if (isBorrowed(binary)) {
      const start = head + text
      this.#socket.cork()
      this.#write(start)
      binary.forEach((part, at) => this.#write(part, at === binary.length - 1 ? this.#onFinish : undefined))
      this.#socket.uncork()
    } else {
      const bytes = Buffer.allocUnsafe(copied + binaryBytes)
      bytes.write(head + text)
      copyParts(bytes, binary, copied)
      copied += binaryBytes
      this.#write(bytes, this.#onFinish)
    }
    return this.hasTurn && this.#socket.writableLength === 0 ? 0 : copied
  }

  /** Starts a response of unknown length. In HTTP/1.0 only the connection's end can mark the body's. */
  begin(status: number, fields: Fields): void {
    if (this.#request.isHttp11) fields = withField(fields, 'Transfer-Encoding', 'chunked')
    else this.keepAlive = false
    this.#head = this.#format(status, fields)
  }

  write(text: string, onWritten: OnWritten): void {
    this.#write(this.#frame(text), onWritten)
  }

  end(text: string): void {
    this.#write(this.#frame(text) + (this.#request.isHttp11 ? '0\r\n\r\n' : ''), this.#onFinish)
  }

  #format(status: number, fields: Fields): string {
    return formatHead(status, (fields + this.extraFields) as Fields, this.keepAlive)
  }

  #frame(text: string): string {
    const head = this.#head
    this.#head = ''
    // An empty chunk would end the body.
    if (text === '' || !this.#request.isHttp11) return head + text
    return `${head}${Buffer.byteLength(text).toString(16)}\r\n${text}\r\n`
  }

  #write(piece: Piece, onWritten?: OnWritten): void {
    if (this.#waiting) this.#waiting.push([piece, onWritten])
    // Otherwise the socket is about to close, which ends the exchange.
    else if (this.#socket.writable) this.#socket.write(piece, onWritten)
  }
}
