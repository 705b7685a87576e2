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
  /** Set once a transform has gone to another thread. All that comes later follows it, and the producer's window bounds that. */
  #pending: Promise<void> | undefined
  #hasFailed = false

  constructor(listener: TransformedListener<Result>, transform: Transform<Result>) {
    this.timesItsReader = listener.timesItsReader ?? false
    this.pacesItsClient = listener.pacesItsClient ?? false
    this.#listener = listener
    this.#transform = transform
  }

  onResponse(response: HeldResponse, final: boolean): void {
    if (this.#pending) this.#pending = this.#pending.then(() => this.#deliver(response, final))
    else this.#pending = this.#deliver(response, final) ?? this.#pending
  }

  onFailure(failure: Failure, wasTurnedAway?: boolean): void {
    if (this.#pending) this.#pending = this.#pending.then(() => this.#fail(failure, wasTurnedAway))
    else this.#fail(failure, wasTurnedAway)
  }

  #fail(failure: Failure, wasTurnedAway?: boolean): void {
    if (!this.#hasFailed) this.#listener.onFailure(failure, wasTurnedAway)
    this.#hasFailed = true
  }

  #deliver(response: HeldResponse, final: boolean): Promise<void> | undefined {
    if (this.#hasFailed) return void response.release()
    let result: Result | Promise<Result>
    try {
      result = this.#transform(response, final)
    } catch (error) {
      return void this.#abort(response, error)
    }
    if (!(result instanceof Promise)) return void this.#listener.onResponse(response, final, result)
    return result.then(
      (value) => this.#listener.onResponse(response, final, value),
      (error: unknown) => this.#abort(response, error),
    )
  }

  #abort(response: HeldResponse, error: unknown): void {
    this.#fail(toFailure(error))
    this.running?.cancel()
    response.release()
  }
}
