import { setMaxListeners } from 'node:events'

/** A request that a model is answering, which the coordinator may cancel or give credit at any moment. */
export class OpenRequest {
  readonly job: number
  /** Its place in that job. */
  readonly member: number
  /** Set while it is answered by a stream. */
  producer: { credit(count: number): void; wake(): void } | undefined
  #isCancelled = false
  #abort: AbortController | undefined

  constructor(job: number, member: number) {
    this.member = member
    this.job = job
  }

  get isCancelled(): boolean {
    return this.#isCancelled
  }

  /** Made on first use, since it takes microseconds and most models never look. */
  get signal(): AbortSignal {
    if (!this.#abort) {
      this.#abort = new AbortController()
      // Any number of a request's calls may listen at once, and they all end with it.
      setMaxListeners(0, this.#abort.signal)
      if (this.#isCancelled) this.#abort.abort()
    }
    return this.#abort.signal
  }

  cancel(): void {
    this.#isCancelled = true
    this.#abort?.abort()
    this.producer?.wake()
  }
}
