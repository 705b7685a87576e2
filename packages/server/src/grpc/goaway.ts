/*
 * Closing a connection without losing a call takes two GOAWAY frames (RFC 9113, section 6.8):
 *
 *   1. GOAWAY with the highest stream id, and a PING. The client starts no more calls here, and those on their way are served.
 *   2. After the answer to the PING, GOAWAY with the last stream id that has arrived.
 *
 * With the second alone, a call that crosses it is refused, and gRPC's clients do not send one of over 256 KiB again.
 * `session.goaway` cannot send the first, since Node ignores every new stream after any GOAWAY of its own. So the frame
 * is added to the session's output, by a stream between the session and its socket.
 */
import { randomBytes } from 'node:crypto'
import type { Http2Session } from 'node:http2'
import type { Socket } from 'node:net'
import { Duplex } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'

// Each has a length, a type, flags and a stream id. The GOAWAY then has the last stream id and NO_ERROR.
const FIRST_GOAWAY = Buffer.from(['000008', '07', '00', '00000000', '7fffffff', '00000000'].join(''), 'hex')
const PING_HEADER = Buffer.from(['000008', '06', '00', '00000000'].join(''), 'hex')
/**
 * gRPC's C library fails a large call that is started just as it reads a GOAWAY. Most calls are started in reply to an
 * answer, so nothing else is sent for this long before and after the frame.
 */
const QUIET_MS = 25
/** A client may write its answer to the PING ahead of calls that it had already started. */
const LATE_CALLS_MS = 1000
const PING_TIMEOUT_MS = 20_000

type WriteCallback = (error?: Error | null) => void

/** Passes bytes between an HTTP/2 session and its socket. */
export class GoawayStream extends Duplex {
  readonly #socket: Socket
  #isClosing = false
  /** The frame that the first GOAWAY is to go in front of. Its payload is random, so no tensor can be taken for it. */
  #ping: Buffer | undefined

  constructor(socket: Socket) {
    super()
    this.#socket = socket
      .on('data', (chunk: Buffer) => this.push(chunk) || socket.pause())
      .on('end', () => this.push(null))
      .on('error', (error) => this.destroy(error))
      .on('close', () => this.destroy())
  }

  /** Takes the session that runs on this stream. */
  closeGracefully(session: Http2Session): void {
    if (this.#isClosing || session.closed || session.destroyed) return
    this.#isClosing = true
    const closeIn = (ms: number) => setTimeout(() => session.close(), ms).unref()
    let timer = closeIn(PING_TIMEOUT_MS)
    session.once('close', () => clearTimeout(timer))
    const payload = randomBytes(8)
    this.#ping = Buffer.concat([PING_HEADER, payload])
    session.ping(payload, (error) => {
      clearTimeout(timer)
      timer = closeIn(error ? 0 : LATE_CALLS_MS)
    })
  }

  override _read(): void {
    this.#socket.resume()
  }

  override _writev(writes: { chunk: Buffer }[], done: WriteCallback): void {
    const chunks = writes.map(({ chunk }) => chunk)
    if (this.#ping) {
      const bytes = Buffer.concat(chunks)
      const at = bytes.indexOf(this.#ping)
      if (at !== -1) return void this.#writeAroundGoaway(bytes.subarray(0, at), bytes.subarray(at), done)
    }
    this.#socket.cork()
    chunks.forEach((chunk, at) => this.#socket.write(chunk, at === chunks.length - 1 ? done : undefined))
    this.#socket.uncork()
  }

  override _final(done: () => void): void {
    this.#socket.end(done)
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#socket.destroy()
    done(error)
  }

  async #writeAroundGoaway(before: Buffer, after: Buffer, done: WriteCallback): Promise<void> {
    this.#ping = undefined
    for (const bytes of [before, FIRST_GOAWAY]) {
      this.#socket.write(bytes)
      await sleep(QUIET_MS)
    }
    this.#socket.write(after, done)
  }
}
