import type { RequestOptions } from '@consort/protocol'
import type { Failure } from '@consort/tensor'
import type { Submitted } from './call.ts'
import { List, type ListNode } from './list.ts'

/** What a request is charged besides its tensors, so that empty ones cannot pile up without bound. */
export const REQUEST_COST_BYTES = 4096

/** An admitted request. Every call made on its behalf carries it. */
export class Ticket {
  readonly options: RequestOptions
  /** Older requests have lower numbers. */
  readonly number: number
  /** How many of its calls wait at the entrance of an ensemble. */
  entranceWaits = 0
  readonly request: Submitted
  node: ListNode<Ticket> | undefined

  constructor(request: Submitted, options: RequestOptions, number: number) {
    this.request = request
    this.options = options
    this.number = number
  }
}

/**
 * The byte budget. Output sizes are not known beforehand, so it works in tiers: admission stops at half, first steps
 * pause at three quarters, and the last quarter is for work that is under way. The arena itself is the hard limit.
 */
export class Budget {
  readonly limitBytes: number
  readonly #tensors: { readonly liveBytes: number }
  readonly #tickets = new List<Ticket>()
  #paused = new Set<() => void>()
  #chargedBytes = 0
  #issued = 0

  constructor(limitBytes: number, tensors: { readonly liveBytes: number }) {
    this.limitBytes = limitBytes
    this.#tensors = tensors
  }

  get usedBytes(): number {
    return this.#tensors.liveBytes + this.#chargedBytes
  }

  get openRequests(): number {
    return this.#tickets.size
  }

  /** Why a request that brings `byteLength` more cannot come in, if it cannot. */
  refusal(byteLength: number): Failure | undefined {
    if (this.usedBytes + byteLength <= this.limitBytes / 2) return undefined
    return {
      code: 'UNAVAILABLE',
      message:
        `no room for ${byteLength} more bytes: requests may fill half of the memory budget of ${this.limitBytes} ` +
        `bytes (--memory-budget), and ${this.usedBytes} are in use`,
    }
  }

  admit(byteLength: number): Failure | undefined {
    const refusal = this.refusal(byteLength)
    if (!refusal) this.charge(byteLength)
    return refusal
  }

  charge(byteLength: number): void {
    this.#chargedBytes += byteLength
  }

  refund(byteLength: number): void {
    this.#chargedBytes -= byteLength
    this.recheck()
  }

  open(request: Submitted, options: RequestOptions): Ticket {
    const ticket = new Ticket(request, options, this.#issued++)
    ticket.node = this.#tickets.push(ticket)
    this.charge(REQUEST_COST_BYTES)
    return ticket
  }

  close(ticket: Ticket): void {
    this.#tickets.remove(ticket.node!)
    this.refund(REQUEST_COST_BYTES)
  }

  /** Youngest first, or each cancellation would let the next waiter start. */
  cancelAll(): void {
    for (const { request } of [...this.#tickets].reverse()) request.cancel()
  }

  /**
   * The number of the youngest request whose first steps may start. When memory is short that is the oldest one, so
   * that something always finishes. If that one waits at an entrance, it needs the next to move, which may hold the permit.
   */
  youngestToStart(): number {
    if (this.usedBytes < this.limitBytes * 0.75) return Infinity
    let node = this.#tickets.first
    while (node && node.value.entranceWaits > 0) node = node.next
    return node?.value.number ?? Infinity
  }

  /** Calls `resume` once, the next time that `youngestToStart` may have changed. */
  pause(resume: () => void): void {
    this.#paused.add(resume)
  }

  /** To be called after tensors were freed, or a request began to wait at an entrance. */
  recheck(): void {
    if (this.#paused.size === 0) return
    const paused = this.#paused
    this.#paused = new Set()
    for (const resume of paused) resume()
  }
}
