import { toFailure, type Failure } from '@consort/tensor'
import type { Cancellable, HeldResponse, InferListener } from './service.ts'

/** As an InferListener, but it also hears what was made of each response. */
export interface TransformedListener<Result> extends Omit<InferListener, 'onResponse'> {
  onResponse(response: HeldResponse, final: boolean, result: Result): void
}

type Transform<Result> = (response: HeldResponse, final: boolean) => Result | Promise<Result>

/** Makes something of each response, perhaps on another thread, and keeps the order. If that fails, so does the request. */
export class ResponseTransform<Result> implements InferListener {
  readonly timesItsReader: boolean
  readonly pacesItsClient: boolean
  running: Cancellable | undefined
  readonly #listener: TransformedListener<Result>
  readonly #transform: Transform<Result>
  /** What the listener has yet to hear, oldest first. The producer's window bounds it. */
  readonly #queue: (() => Promise<void> | void)[] = []
  #isBusy = false
  #hasFailed = false

  constructor(listener: TransformedListener<Result>, transform: Transform<Result>) {
    this.timesItsReader = listener.timesItsReader ?? false
    this.pacesItsClient = listener.pacesItsClient ?? false
    this.#listener = listener
    this.#transform = transform
  }

  onResponse(response: HeldResponse, final: boolean): void {
    this.#queue.push(() => this.#deliver(response, final))
    if (!this.#isBusy) this.#drain()
  }

  onFailure(failure: Failure, wasTurnedAway?: boolean): void {
    this.#queue.push(() => void (this.#hasFailed || this.#listener.onFailure(failure, wasTurnedAway)))
    if (!this.#isBusy) this.#drain()
  }

  #drain(): void {
    this.#isBusy = true
    for (let next; (next = this.#queue.shift());) {
      const pending = next()
      if (pending) return void pending.then(() => this.#drain())
    }
    this.#isBusy = false
  }

  #deliver(response: HeldResponse, final: boolean): Promise<void> | void {
    if (this.#hasFailed) return response.release()
    let result: Result | Promise<Result>
    try {
      result = this.#transform(response, final)
    } catch (error) {
      return this.#abort(response, error)
    }
    if (!(result instanceof Promise)) return void this.#listener.onResponse(response, final, result)
    return result.then(
      (value) => this.#listener.onResponse(response, final, value),
      (error: unknown) => this.#abort(response, error),
    )
  }

  #abort(response: HeldResponse, error: unknown): void {
    this.#hasFailed = true
    this.#listener.onFailure(toFailure(error))
    this.running?.cancel()
    response.release()
  }
}
