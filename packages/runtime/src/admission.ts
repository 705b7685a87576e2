import type { Sequence } from '@consort/protocol'
import { REQUEST_COST_BYTES, type Budget, type RequestGroup, type Timer } from '@consort/scheduler'
import type { Failure } from '@consort/tensor'
import { systemClock } from './clock.ts'

export const CLOSING: Failure = { code: 'UNAVAILABLE', message: 'the server is shutting down' }
const NO_STARTS: Failure = { code: 'UNAVAILABLE', message: 'the server is shutting down, and starts no new sequence' }

/** Lets requests in while there is memory and the server is not closing. */
export class Admission {
  readonly #budget: Budget
  #closing = false
  #refusesStarts = false

  constructor(budget: Budget) {
    this.#budget = budget
  }

  get closing(): boolean {
    return this.#closing
  }

  refuseStarts(): void {
    this.#refusesStarts = true
  }

  /** Why a request that brings `byteLength` cannot come in now, if it cannot. A throw would cost a stack trace. */
  refusal(
    group: RequestGroup,
    model: string,
    byteLength: number,
    storedBytes: number,
    sequence?: Sequence,
    isFollowUp = false,
  ): Failure | undefined {
    if (this.#closing && !isFollowUp) return CLOSING
    if (this.#refusesStarts && sequence?.start) return NO_STARTS
    const costBytes = byteLength + REQUEST_COST_BYTES
    return this.#budget.refusal(costBytes, storedBytes) ?? this.#budget.refusalIn(group, model, costBytes, storedBytes)
  }

  /** Refuses new requests and waits for the others. After `timeoutMs` it cancels them, and gives false. */
  async close(timeoutMs: number): Promise<boolean> {
    this.#closing = true
    if (this.#budget.openRequests === 0) return true
    let timer: Timer | undefined
    const drained = await new Promise<boolean>((resolve) => {
      this.#budget.whenIdle(() => resolve(true))
      timer = systemClock.at(systemClock.nowUs() + timeoutMs * 1000, () => resolve(false))
    })
    timer?.cancel()
    this.#budget.cancelAll()
    return drained
  }
}
