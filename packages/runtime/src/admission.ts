import type { RequestOptions } from '@consort/protocol'
import { REQUEST_COST_BYTES, type Budget, type Submitted, type Ticket } from '@consort/scheduler'
import { ConsortError } from '@consort/tensor'

/** Lets requests in while there is memory and the server is not closing. */
export class Admission {
  readonly #budget: Budget
  #closing = false
  #onEmpty: (() => void) | undefined

  constructor(budget: Budget) {
    this.#budget = budget
  }

  get closing(): boolean {
    return this.#closing
  }

  /** Throws UNAVAILABLE unless a request that brings `byteLength` may come in now. */
  check(byteLength: number): void {
    if (this.#closing) throw new ConsortError('UNAVAILABLE', 'the server is shutting down')
    const refusal = this.#budget.refusal(byteLength + REQUEST_COST_BYTES)
    if (refusal) throw new ConsortError(refusal.code, refusal.message)
  }

  enter(request: Submitted, { id, parameters, priority, timeoutUs, sequence }: RequestOptions): Ticket {
    // Copied field by field, so that neither the ticket nor a worker's copy of it holds the request's body.
    return this.#budget.open(request, { id, parameters, priority, timeoutUs, sequence })
  }

  leave(ticket: Ticket): void {
    this.#budget.close(ticket)
    if (this.#budget.openRequests === 0) this.#onEmpty?.()
  }

  /** Refuses new requests and waits for the others. After `timeoutMs` it cancels them, and gives false. */
  async close(timeoutMs: number): Promise<boolean> {
    this.#closing = true
    if (this.#budget.openRequests === 0) return true
    let timer: NodeJS.Timeout | undefined
    const drained = await new Promise<boolean>((resolve) => {
      this.#onEmpty = () => resolve(true)
      timer = setTimeout(resolve, timeoutMs, false)
    })
    clearTimeout(timer)
    this.#budget.cancelAll()
    return drained
  }
}
