import { getHeapStatistics } from 'node:v8'
import type { Budget } from '@consort/scheduler'
import type { Failure } from '@consort/tensor'

const HEAP_SHARE = 1 / 4

/** Counts parameters, ids and errors against the budget. They also have to fit the heap, which may be far smaller. */
export class MetadataMemory {
  readonly #budget: Budget
  readonly #limitBytes = Math.floor(getHeapStatistics().heap_size_limit * HEAP_SHARE)
  #heldBytes = 0

  constructor(budget: Budget) {
    this.#budget = budget
  }

  /** Counts `byteLength`, or counts nothing and says why there is no room. */
  charge(byteLength: number): Failure | undefined {
    if (byteLength === 0) return undefined
    if (this.#heldBytes + byteLength > this.#limitBytes) {
      const limit = `${this.#limitBytes} bytes, a quarter of Node's heap (--max-old-space-size)`
      return {
        code: 'UNAVAILABLE',
        message: `no room for ${byteLength} more bytes of parameters: they may take ${limit}`,
      }
    }
    const overflow = this.#budget.overflow(byteLength)
    if (overflow) return overflow
    this.#heldBytes += byteLength
    this.#budget.charge(byteLength)
    return undefined
  }

  refund(byteLength: number): void {
    if (byteLength === 0) return
    this.#heldBytes -= byteLength
    this.#budget.refund(byteLength)
  }
}
