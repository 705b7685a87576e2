// One HTTP request on undici's lowest interface: how it is cancelled, and how it fails.
import { ConsortError, invalidArgument } from '@consort/tensor'
import { errors, type Dispatcher } from 'undici'
import { cancelled } from './errors.ts'

/** By lower-case name. */
export type Headers = Record<string, string | string[] | undefined>

export type Controller = Dispatcher.DispatchController

/** An undici pool, or anything that calls a handler as one does. */
export interface Transport {
  dispatch(request: Dispatcher.DispatchOptions, handler: Handler): unknown
}

/** A subclass takes the body. */
export abstract class Handler implements Dispatcher.DispatchHandler {
  /** 0 until the response begins. */
  status = 0
  headers: Headers = {}
  protected controller: Dispatcher.DispatchController | undefined
  #origin = ''
  #signal: AbortSignal | undefined

  abstract onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void
  /** With no error if the body is whole, else CANCELLED, UNAVAILABLE, or INVALID_ARG for a bad header. The first call counts. */
  protected abstract onEnd(error?: ConsortError): void

  start(transport: Transport, request: Dispatcher.DispatchOptions, signal: AbortSignal | undefined): void {
    if (signal?.aborted) return this.onEnd(cancelled(signal))
    this.#origin = String(request.origin)
    this.#signal = signal
    signal?.addEventListener('abort', this)
    transport.dispatch(request, this)
  }

  /** The signal has aborted. A request that still waits for a connection has no controller, and is stopped later. */
  handleEvent(): void {
    const error = cancelled(this.#signal)
    this.onEnd(error)
    this.controller?.abort(error)
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.controller = controller
    if (this.#signal?.aborted) this.handleEvent()
  }

  onResponseStart(_: Dispatcher.DispatchController, status: number, headers: Headers): void {
    this.status = status
    this.headers = headers
  }

  onResponseEnd(): void {
    this.#signal?.removeEventListener('abort', this)
    this.onEnd()
  }

  onResponseError(_: Dispatcher.DispatchController, cause: NodeJS.ErrnoException): void {
    this.#signal?.removeEventListener('abort', this)
    if (cause instanceof errors.InvalidArgumentError) return this.onEnd(invalidArgument(cause.message))
    const what = this.status === 0 ? `no answer from ${this.#origin}` : `the answer from ${this.#origin} broke off`
    // When every address of a name refuses, Node's error has a code and no message.
    this.onEnd(new ConsortError('UNAVAILABLE', `${what}: ${cause.message || cause.code}`, { cause }))
  }
}
