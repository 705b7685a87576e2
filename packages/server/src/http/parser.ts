import { maxHeaderSize } from 'node:http'
import type { Socket } from 'node:net'
import { binding, handleOf, type ParseError } from './binding.ts'
import { Request } from './request.ts'

export const MAX_HEADERS = 1000
const STATUS: Readonly<Record<string, number>> = { HPE_HEADER_OVERFLOW: 431, HPE_CHUNK_EXTENSIONS_OVERFLOW: 413 }

/** For each request: a start, a head, any number of chunks, and an end. None of these may throw. */
export interface ParserListener {
  onStart(): void
  onHead(request: Request): void
  /** Its to keep. */
  onChunk(chunk: Buffer): void
  onEnd(): void
  /** It is not known where the next request starts, so the listener must heed nothing that follows. */
  onMalformed(status: number, reason: string): void
}

/** Reads the requests of one socket, plain or TLS. */
export class Parser {
  readonly #binding = binding()
  readonly #native = new this.#binding.HTTPParser()
  readonly #socket: Socket
  readonly #listener: ParserListener
  readonly #maxHeaderBytes: number
  /** A long head comes in pieces, and so do trailers, which nothing reads. */
  #pieces: { url: string; rawHeaders: string[] } | undefined
  #wasUpgrade = false
  #isPaused = false

  constructor(socket: Socket, listener: ParserListener, maxHeaderBytes = maxHeaderSize) {
    this.#socket = socket
    this.#listener = listener
    this.#maxHeaderBytes = maxHeaderBytes
    const { HTTPParser } = this.#binding
    const native = this.#native
    native.initialize(HTTPParser.REQUEST, this, maxHeaderBytes)
    native[HTTPParser.kOnMessageBegin] = this.#onStart
    native[HTTPParser.kOnHeaders] = this.#onPiece
    native[HTTPParser.kOnHeadersComplete] = this.#onHead
    native[HTTPParser.kOnBody] = (chunk: Buffer) => listener.onChunk(chunk)
    native[HTTPParser.kOnMessageComplete] = () => listener.onEnd()
    native[HTTPParser.kOnExecute] = this.#onRead
    native.consume(handleOf(socket)!)
    socket.on('close', () => {
      native.unconsume()
      native.close()
    })
  }

  get isPaused(): boolean {
    return this.#isPaused
  }

  /** What has been read already, 64 KiB at most, is still parsed. */
  setPaused(isPaused: boolean): void {
    if (isPaused === this.#isPaused) return
    this.#isPaused = isPaused
    if (isPaused) handleOf(this.#socket)?.readStop()
    else handleOf(this.#socket)?.readStart()
  }

  readonly #onStart = (): void => {
    this.#pieces = undefined
    this.#listener.onStart()
  }

  readonly #onPiece = (rawHeaders: string[], url: string): void => {
    const pieces = (this.#pieces ??= { url: '', rawHeaders: [] })
    if (pieces.rawHeaders.length > 2 * MAX_HEADERS) return
    pieces.url += url
    pieces.rawHeaders.push(...rawHeaders)
  }

  readonly #onHead = (
    major: number,
    minor: number,
    rawHeaders: string[] = this.#pieces!.rawHeaders,
    method: number,
    url: string = this.#pieces!.url,
    _status: undefined,
    _statusText: undefined,
    isUpgrade: boolean,
    keepAlive: boolean,
  ): number => {
    this.#wasUpgrade = isUpgrade
    if (rawHeaders.length > 2 * MAX_HEADERS) {
      this.#listener.onMalformed(431, `it has more than ${MAX_HEADERS} headers`)
    } else {
      const name = this.#binding.methods[method] ?? 'an unknown method'
      this.#listener.onHead(new Request(name, url, major === 1 && minor === 1, keepAlive, rawHeaders))
    }
    // Go on to the body.
    return 0
  }

  readonly #onRead = (parsed: number | ParseError): void => {
    if (typeof parsed !== 'number') {
      const status = STATUS[parsed.code] ?? 400
      const tooLarge = `its path and headers have more than ${this.#maxHeaderBytes} bytes (--http-max-header-size)`
      this.#listener.onMalformed(status, status === 431 ? tooLarge : parsed.reason)
    } else if (this.#wasUpgrade && parsed !== this.#native.getCurrentBuffer().length) {
      // From an offer to upgrade until the next head, llhttp skips the rest of a read without reporting an error.
      this.#listener.onMalformed(400, 'unexpected data after an offer to upgrade')
    }
  }
}
