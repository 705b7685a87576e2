// One HTTP request and its whole response, on undici's lowest interface: no streams, and one promise.
import { ConsortError, invalidArgument } from '@consort/tensor'
import { errors, type Dispatcher } from 'undici'

type Headers = Record<string, string | string[] | undefined>

export interface Answer {
  readonly status: number
  /** By lower-case name. */
  readonly headers: Headers
  readonly chunks: Buffer[]
}

/** Resolves for any status. Rejects with CANCELLED, with UNAVAILABLE, or with INVALID_ARG for a bad header. */
export function send(
  dispatcher: Dispatcher,
  request: Dispatcher.DispatchOptions,
  signal?: AbortSignal,
): Promise<Answer> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) reject(cancelled(signal))
    else dispatcher.dispatch(request, new Collector(String(request.origin), signal, resolve, reject))
  })
}

function cancelled(signal: AbortSignal): ConsortError {
  return new ConsortError('CANCELLED', 'the request was cancelled', { cause: signal.reason })
}

class Collector implements Dispatcher.DispatchHandler {
  readonly #origin: string
  readonly #signal: AbortSignal | undefined
  readonly #resolve: (answer: Answer) => void
  readonly #reject: (error: ConsortError) => void
  readonly #answer = { status: 0, headers: {} as Headers, chunks: [] as Buffer[] }
  #controller: Dispatcher.DispatchController | undefined

  constructor(
    origin: string,
    signal: AbortSignal | undefined,
    resolve: (answer: Answer) => void,
    reject: (error: ConsortError) => void,
  ) {
    this.#origin = origin
    this.#signal = signal
    this.#resolve = resolve
    this.#reject = reject
    signal?.addEventListener('abort', this)
  }

  /** The signal has aborted. A request that still waits for a connection has no controller, and is stopped later. */
  handleEvent(): void {
    const error = cancelled(this.#signal!)
    this.#reject(error)
    this.#controller?.abort(error)
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller
    if (this.#signal?.aborted) this.handleEvent()
  }

  onResponseStart(_: Dispatcher.DispatchController, status: number, headers: Headers): void {
    this.#answer.status = status
    this.#answer.headers = headers
  }

  onResponseData(_: Dispatcher.DispatchController, chunk: Buffer): void {
    this.#answer.chunks.push(chunk)
  }

  onResponseEnd(): void {
    this.#signal?.removeEventListener('abort', this)
    this.#resolve(this.#answer)
  }

  onResponseError(_: Dispatcher.DispatchController, cause: NodeJS.ErrnoException): void {
    this.#signal?.removeEventListener('abort', this)
    if (cause instanceof errors.InvalidArgumentError) return this.#reject(invalidArgument(cause.message))
    // When every address of a name refuses, Node's error has a code and no message.
    this.#reject(
      new ConsortError('UNAVAILABLE', `no answer from ${this.#origin}: ${cause.message || cause.code}`, { cause }),
    )
  }
}
