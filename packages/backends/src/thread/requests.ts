// The requests that a script is answering, which the coordinator may cancel or give credit at any moment.
import { setMaxListeners } from 'node:events'
import type { Cancel, Credit, JobMessage } from '../pool/messages.ts'

export class OpenRequest {
  /** Of the job that it belongs to. A warm-up has none. */
  readonly slot: number | undefined
  /** Its place in that job. */
  readonly member: number
  /** Set while it is answered by a stream. */
  producer: { credit(count: number): void; wake(): void } | undefined
  #isCancelled = false
  #abort: AbortController | undefined

  constructor(slot?: number, member = 0) {
    this.member = member
    this.slot = slot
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

export class OpenRequests {
  readonly #byJob = new Map<number, readonly OpenRequest[]>()
  /** Jobs come by way of Piscina, so a cancellation can overtake its job. */
  readonly #cancelledEarly = new Map<number, number[]>()
  #lastSerial = 0

  /** To be called for every job, in order, even for one that turns out to have been taken back. */
  open({ slot, serial, calls }: JobMessage): readonly OpenRequest[] {
    const requests = calls.map((_, member) => new OpenRequest(slot, member))
    this.#lastSerial = serial
    this.#byJob.set(serial, requests)
    for (const call of this.#cancelledEarly.get(serial) ?? []) requests[call]!.cancel()
    this.#cancelledEarly.delete(serial)
    return requests
  }

  close({ serial }: JobMessage): void {
    this.#byJob.delete(serial)
  }

  cancel({ serial, call }: Cancel): void {
    if (serial <= this.#lastSerial) this.#byJob.get(serial)?.[call]!.cancel()
    else this.#cancelledEarly.set(serial, [...(this.#cancelledEarly.get(serial) ?? []), call])
  }

  credit({ serial, call, count }: Credit): void {
    this.#byJob.get(serial)?.[call]!.producer?.credit(count)
  }
}
