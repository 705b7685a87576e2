import type { Failure } from '@consort/tensor'
import type { Submitted } from './call.ts'
import { NO_WAIT, type Breakable, type DeadlockWatch, type Wait } from './deadlock.ts'
import { List, type ListNode } from './list.ts'

/** What a request is charged besides its tensors, so that empty ones cannot pile up without bound. */
export const REQUEST_COST_BYTES = 4096

/** An admitted request. Every call made on its behalf carries it. */
export class Ticket {
  /** Older requests have lower numbers. */
  readonly number: number
  /** How many of its calls wait for another request: at the entrance of an ensemble, or in a sequence. */
  waits = 0
  /** Whether it has been found to wait for a request that is paused for memory. */
  isPassedOver = false
  readonly request: Submitted
  /** The request itself, and each call that a script has made for it and that has not ended. */
  holds = 0
  node: ListNode<Ticket> | undefined

  constructor(request: Submitted, number: number) {
    this.request = request
    this.number = number
  }
}

/**
 * The byte budget. Output sizes are not known beforehand, so it works in tiers: admission stops at half, first steps
 * pause at three quarters, and the last quarter is for work that is under way.
 */
export class Budget implements Breakable {
  readonly givesWay = true
  readonly limitBytes: number
  readonly #arena: { readonly liveBytes: number }
  readonly #tickets = new List<Ticket>()
  #paused = new Set<() => void>()
  readonly #deadlocks: DeadlockWatch
  /** Set while anything is paused. */
  #watched: ListNode<Breakable> | undefined
  #chargedBytes = 0
  #issued = 0
  #onIdle: (() => void) | undefined

  constructor(limitBytes: number, arena: { readonly liveBytes: number }, deadlocks: DeadlockWatch) {
    this.#deadlocks = deadlocks
    this.limitBytes = limitBytes
    this.#arena = arena
  }

  get usedBytes(): number {
    return this.#chargedBytes + this.#arena.liveBytes
  }

  /** Whether first steps and producers have to hold back. */
  get isShort(): boolean {
    return this.usedBytes >= this.limitBytes * 0.75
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

  /** Why work that is under way cannot have `byteLength` more, if it cannot. */
  overflow(byteLength: number): Failure | undefined {
    if (this.usedBytes + byteLength <= this.limitBytes) return undefined
    return {
      code: 'UNAVAILABLE',
      message: `no room left in the memory budget of ${this.limitBytes} bytes (--memory-budget)`,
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

  /** The ticket is held once. */
  open(request: Submitted): Ticket {
    const ticket = new Ticket(request, this.#issued++)
    ticket.node = this.#tickets.push(ticket)
    this.hold(ticket)
    return ticket
  }

  hold(ticket: Ticket): void {
    ticket.holds++
    this.charge(REQUEST_COST_BYTES)
  }

  release(ticket: Ticket): void {
    if (--ticket.holds === 0) this.#tickets.remove(ticket.node!)
    this.refund(REQUEST_COST_BYTES)
    if (this.#tickets.size === 0) this.#onIdle?.()
  }

  /** Calls back whenever the last open request ends. */
  whenIdle(callback: () => void): void {
    this.#onIdle = callback
  }

  /** Youngest first, or each cancellation would let the next waiter start. */
  cancelAll(): void {
    for (const { request } of [...this.#tickets].reverse()) request.cancel()
  }

  /**
   * The number of the youngest request whose first steps may start while memory is short. That is the oldest one, so
   * that something always finishes. If that one waits for a permit or a slot, it needs the next to move, which may hold it.
   */
  youngestToStart(): number {
    return this.#leader()?.number ?? Infinity
  }

  /** Calls `resume` once, the next time that `youngestToStart` may have changed. */
  pause(resume: () => void): void {
    this.#paused.add(resume)
    this.#watched ??= this.#deadlocks.add(this)
  }

  /** To be called after tensors were freed, or a request began to wait for another. */
  recheck(): void {
    if (this.#paused.size === 0) return
    const paused = this.#paused
    this.#paused = new Set()
    this.#deadlocks.remove(this.#watched!)
    this.#watched = undefined
    for (const resume of paused) resume()
  }

  waitsFor(): Wait {
    const leader = this.#leader()
    return leader ? { need: 'all', on: [leader.request] } : NO_WAIT
  }

  /** The oldest request needs something that a paused one holds, so the next moves as well. */
  break(): void {
    this.#leader()!.isPassedOver = true
    this.recheck()
  }

  #leader(): Ticket | undefined {
    let node = this.#tickets.first
    while (node && (node.value.waits > 0 || node.value.isPassedOver)) node = node.next
    return node?.value
  }
}
