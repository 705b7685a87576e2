// A response, whole or as it arrives.
import type { ConsortError } from '@consort/tensor'
import type { Dispatcher } from 'undici'
import { cancelled } from './errors.ts'
import { Handler, type Headers } from './handler.ts'

/** With this much unread, the socket is left alone. */
const READ_AHEAD_BYTES = 64 * 1024

export interface Answer {
  readonly status: number
  readonly headers: Headers
  readonly chunks: Buffer[]
}

/** Resolves for any status. It takes no stream, and one promise. */
export function send(
  dispatcher: Dispatcher,
  request: Dispatcher.DispatchOptions,
  signal?: AbortSignal,
): Promise<Answer> {
  return new Promise((resolve, reject) => new Collector(resolve, reject).start(dispatcher, request, signal))
}

class Collector extends Handler implements Answer {
  readonly chunks: Buffer[] = []
  readonly #resolve: (answer: Answer) => void
  readonly #reject: (error: ConsortError) => void

  constructor(resolve: (answer: Answer) => void, reject: (error: ConsortError) => void) {
    super()
    this.#resolve = resolve
    this.#reject = reject
  }

  onResponseData(_: Dispatcher.DispatchController, chunk: Buffer): void {
    this.chunks.push(chunk)
  }

  protected onEnd(error?: ConsortError): void {
    if (error) this.#reject(error)
    else this.#resolve(this)
  }
}

/** A body that is read on demand. Unlike undici's own stream, it gives up what arrived before a failure. */
export class Download extends Handler {
  readonly #unread: Buffer[] = []
  #unreadBytes = 0
  #end: { readonly error: ConsortError | undefined } | undefined
  #wake: (() => void) | undefined

  /** The next piece of the body, or undefined at its end. */
  async read(): Promise<Buffer | undefined> {
    while (this.#unread.length === 0 && !this.#end) await new Promise<void>((resolve) => (this.#wake = resolve))
    if (this.#unread.length === 0) {
      if (this.#end?.error) throw this.#end.error
      return undefined
    }
    const piece = Buffer.concat(this.#unread.splice(0))
    this.#unreadBytes = 0
    if (!this.#end) this.controller?.resume()
    return piece
  }

  /** Closes the connection, unless the body has all arrived. */
  close(): void {
    if (!this.#end) this.controller?.abort(cancelled())
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    this.#unread.push(chunk)
    this.#unreadBytes += chunk.length
    if (this.#unreadBytes >= READ_AHEAD_BYTES) controller.pause()
    this.#wake?.()
  }

  protected onEnd(error?: ConsortError): void {
    this.#end ??= { error }
    this.#wake?.()
  }
}
