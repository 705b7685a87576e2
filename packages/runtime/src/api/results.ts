import { toInferResult, type InferResult } from '@consort/protocol'
import { ConsortError, toFailure, type Failure } from '@consort/tensor'
import type { Cancellable, HeldResponse, InferListener } from '../service.ts'

/** Responses, which are pushed, as results that are pulled. Taking one gives its producer room for another. */
export class Results implements InferListener {
  /** Oldest first. The producer's window bounds them. */
  readonly #held: HeldResponse[] = []
  /** What is left to give, once the request has ended. */
  #rest: (InferResult | ConsortError)[] | undefined
  #wake: (() => void) | undefined

  onResponse(response: HeldResponse, final: boolean): void {
    if (response.flagsOnly || this.#rest) response.release()
    else this.#held.push(response)
    if (final) this.#end()
    this.#wake?.()
  }

  onFailure(failure: Failure): void {
    this.#end().push(toError(failure))
    this.#wake?.()
  }

  /** Undefined after the last. */
  async take(): Promise<InferResult | undefined> {
    while (this.#held.length === 0 && !this.#rest) await new Promise<void>((resolve) => (this.#wake = resolve))
    const next = this.#rest ? this.#rest.shift() : copyOut(this.#held.shift()!)
    if (next instanceof ConsortError) throw next
    return next
  }

  /** Cancels the request, and forgets what has not been taken. */
  drop(running: Cancellable): void {
    const held = this.#held.splice(0)
    this.#rest = []
    // Cancelled first, or the releases would let the producer run on.
    running.cancel()
    for (const response of held) response.release()
    this.#wake?.()
  }

  /** No producer is left to pause, and a consumer that never comes back must not keep the arena's memory. */
  #end(): (InferResult | ConsortError)[] {
    const rest = (this.#rest ??= [])
    for (const response of this.#held.splice(0)) rest.push(copyOut(response))
    return rest
  }
}

function copyOut(response: HeldResponse): InferResult | ConsortError {
  try {
    return response.error ? toError(response.error) : toInferResult(response)
  } catch (error) {
    return toError(toFailure(error))
  } finally {
    response.release()
  }
}

export function toError({ code, message, explain }: Failure): ConsortError {
  return new ConsortError(code, message, { explain })
}
