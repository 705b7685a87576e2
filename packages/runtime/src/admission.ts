import { REQUEST_COST_BYTES, type Budget } from '@consort/scheduler'
import { ConsortError } from '@consort/tensor'

/** Lets requests in while there is memory and the server is not closing. */
export class Admission {
  readonly #budget: Budget
  #closing = false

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

  /** Refuses new requests and waits for the others. After `timeoutMs` it cancels them, and gives false. */
  async close(timeoutMs: number): Promise<boolean> {
    this.#closing = true
    if (this.#budget.openRequests === 0) return true
    let timer: NodeJS.Timeout | undefined
    const drained = await new Promise<boolean>((resolve) => {
      this.#budget.whenIdle(() => resolve(true))
      timer = setTimeout(resolve, timeoutMs, false)
    })
    clearTimeout(timer)
    this.#budget.cancelAll()
    return drained
  }
}
