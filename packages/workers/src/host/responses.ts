import type { InferResult } from '@consort/protocol'
import { CANCELLED } from '@consort/scheduler'
import { ConsortError, type Failure } from '@consort/tensor'
import type { WireResponse } from '../protocol/messages.ts'

export interface Answer {
  readonly call: number
  readonly version: number
  readonly response: WireResponse
}

/** The coordinator's side of one call. */
export interface ResponseSource {
  decode(answer: Answer): InferResult
  /** Frees the oldest response, and gives its credit. */
  read(): void
  cancel(): void
  /** Nothing more of the call is wanted. */
  close(): void
}

/** What a script's call gives. A response stays in the arena, and counts against its producer, until it is taken. */
export class Responses implements AsyncIterableIterator<InferResult> {
  readonly #source: ResponseSource
  readonly #signals: readonly AbortSignal[]
  readonly #unread: Answer[] = []
  readonly #waiting: (() => void)[] = []
  #state: 'arriving' | 'arrived' | 'closed' = 'arriving'
  /** To be thrown once, after the responses. */
  #failure: Failure | undefined

  constructor(source: ResponseSource, signals: readonly AbortSignal[]) {
    this.#source = source
    this.#signals = signals
    for (const signal of signals) signal.addEventListener('abort', this.abort)
  }

  [Symbol.asyncIterator](): this {
    return this
  }

  async next(): Promise<IteratorResult<InferResult, undefined>> {
    for (;;) {
      const answer = this.#unread.shift()
      if (answer) {
        const value = this.#take(answer)
        if (value) return { done: false, value }
      } else if (this.#state === 'arriving') {
        await new Promise<void>((resolve) => this.#waiting.push(resolve))
      } else {
        const failure = this.#failure
        this.#close(undefined)
        if (failure) throw new ConsortError(failure.code, failure.message)
        return { done: true, value: undefined }
      }
    }
  }

  async return(): Promise<IteratorResult<InferResult, undefined>> {
    this.#close(undefined)
    return { done: true, value: undefined }
  }

  readonly abort = (): void => this.#close(CANCELLED)

  receive(answer: Answer): void {
    this.#unread.push(answer)
    if (answer.response.isFinal) this.#state = 'arrived'
    this.#wake()
  }

  #take(answer: Answer): InferResult | undefined {
    const { detail: { error } = {}, isEmpty, isFinal } = answer.response
    try {
      return error || isEmpty ? undefined : this.#source.decode(answer)
    } finally {
      this.#source.read()
      // A loop cannot go on after an exception, so an error ends the call even if its model has more to say.
      if (error || isFinal) this.#close(error)
    }
  }

  #close(failure: Failure | undefined): void {
    this.#failure = failure
    if (this.#state === 'closed') return
    if (this.#state === 'arriving') this.#source.cancel()
    this.#state = 'closed'
    while (this.#unread.shift()) this.#source.read()
    for (const signal of this.#signals) signal.removeEventListener('abort', this.abort)
    this.#source.close()
    this.#wake()
  }

  #wake(): void {
    for (const resume of this.#waiting.splice(0)) resume()
  }
}
