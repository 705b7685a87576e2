/*
 * A queue that is served in order answers nobody once its wait passes the clients' timeout. So an overloaded model keeps
 * a short queue of requests that it can answer soon, and defers the others: they run when nothing else waits.
 *
 *   normal ── a long wait that grows ──► deferring ── for --overload-secs ──► shedding
 *      ▲                                     │                                   │
 *      └────────────── the growth has stopped: all wait in order again ──────────┘
 *
 * Deferring loses no request, so it can begin before a burst can be told from lasting overload. The choice is made once
 * for a request, so that all the steps of an ensemble work on the same ones.
 */
import type { Failure } from '@consort/tensor'
import type { Servable } from './call.ts'
import type { Clock } from './clock.ts'
import { List, type ListNode } from './list.ts'
import type { Ticket } from './ticket.ts'

/** A model sheds load only when it is more than this many requests behind. */
export const SMALL_BACKLOG = 256
/** A queue is long when it holds this much work. */
const TARGET_WAIT_US = 500_000
const INTERVAL_US = 1_000_000
/** Clients that wait for each answer send as many requests as are served, give or take this share. */
const TOLERANCE = 0.05
/** Pressure rises by one with each interval of growth, and falls by one with any other. */
const [PRESSURE_TO_DEFER, MAX_PRESSURE] = [2, 3]

export type OverloadState = 'normal' | 'deferring' | 'shedding'

export interface OverloadOptions {
  readonly clock: Clock
  /** How long the queue may grow before requests are refused. */
  readonly shedAfterUs: number
  onChange(state: OverloadState): void
}

/** The overload policy for the requests that clients send to one model or ensemble. */
export class Overload {
  readonly #model: Servable
  readonly #queues: readonly Servable[]
  readonly #options: OverloadOptions
  /** The requests that have had no response, oldest first. */
  readonly #open = new List<Ticket>()
  #deferred = 0
  #state: OverloadState = 'normal'
  #pressure = 0
  /** How many requests are served within the target wait. */
  #shortQueue = 1
  /** Undefined while the model is idle. */
  #interval: { readonly startUs: number; arrived: number; served: number; wasLong: boolean } | undefined
  #growingSinceUs = 0
  /** The requests that have not been served since then. Those whose clients gave up count too. */
  #backlog = 0
  readonly #refusal: Failure

  /** None for a model that reaches a stateful one: a sequence cannot lose a request, and the backlog bounds those. */
  static of(model: Servable, options: OverloadOptions): Overload | undefined {
    const reached = new Set([model])
    for (const each of reached) for (const step of each.stepModels?.() ?? []) if (step) reached.add(step)
    if ([...reached].some(({ config }) => config.sequence)) return undefined
    return new Overload(model, [...reached], options)
  }

  private constructor(model: Servable, queues: readonly Servable[], options: OverloadOptions) {
    const growth = `its queue kept growing for ${options.shedAfterUs / 1e6} s (--overload-secs)`
    this.#model = model
    this.#queues = queues
    this.#options = options
    this.#refusal = { code: 'UNAVAILABLE', message: `model '${model.config.name}' is overloaded: ${growth}` }
  }

  /** Why a request cannot come in now, if it cannot. That counts as a failure of the model's. */
  refuse(): Failure | undefined {
    if (this.#state !== 'shedding' || !this.#isQueueLong()) return undefined
    const nowUs = this.#options.clock.nowUs()
    this.#model.statistics.recordFailure(nowUs, nowUs, 'REJECTED')
    this.countArrival()
    return this.#refusal
  }

  /** For a request that does not `enter`, since it is refused. */
  countArrival(): void {
    const interval = this.#interval ?? this.#startInterval()
    interval.arrived++
    interval.wasLong ||= this.#isQueueLong()
  }

  /** To be called before the request is submitted. */
  enter(ticket: Ticket): ListNode<Ticket> {
    this.countArrival()
    if (this.#state === 'deferring' && this.#isQueueLong()) this.#setDeferred(ticket, true)
    return this.#open.push(ticket)
  }

  /** To be called at the request's first response, or its failure. */
  leave(place: ListNode<Ticket>, wasServed: boolean): void {
    this.#open.remove(place)
    this.#setDeferred(place.value, false)
    if (wasServed) this.#interval!.served++
  }

  /** In place of `leave`, for a cache hit. Counted as served, hits would hide how far the misses are behind. */
  forget(place: ListNode<Ticket>): void {
    this.leave(place, false)
    this.#interval!.arrived--
  }

  /** A step's queue is shared, so a model whose own requests are few does not give way for those of others. */
  #isQueueLong(): boolean {
    const calls = this.#shortQueue
    return this.#open.size - this.#deferred >= calls && this.#queues.some((queue) => queue.hasBacklog?.(calls))
  }

  #startInterval() {
    const { clock, shedAfterUs } = this.#options
    const startUs = clock.nowUs()
    if (this.#pressure === 0) [this.#growingSinceUs, this.#backlog] = [startUs, this.#open.size]
    clock.at(startUs + Math.min(INTERVAL_US, shedAfterUs / 5), () => this.#endInterval(), { keepsAlive: false })
    return (this.#interval = { startUs, arrived: 0, served: 0, wasLong: false })
  }

  #endInterval(): void {
    const { clock, shedAfterUs } = this.#options
    const { startUs, arrived, served, wasLong } = this.#interval!
    const nowUs = clock.nowUs()
    const servedPerUs = served / (nowUs - startUs)
    const isGrowing = wasLong && arrived > served * (1 + TOLERANCE)
    this.#shortQueue = Math.max(servedPerUs * TARGET_WAIT_US, 1)
    this.#pressure = isGrowing ? Math.min(this.#pressure + 1, MAX_PRESSURE) : Math.max(this.#pressure - 1, 0)
    this.#backlog += arrived - served
    this.#interval = undefined
    if (this.#open.size > 0 || this.#pressure > 0) this.#startInterval()

    const hasLasted = nowUs - this.#growingSinceUs >= shedAfterUs
    const isFarBehind = this.#backlog > Math.max(SMALL_BACKLOG, servedPerUs * shedAfterUs)
    // A model that has stopped answering goes on shedding, however few requests come.
    const hasPassed = this.#pressure === 0 && (this.#state !== 'shedding' || !this.#isQueueLong())
    if (this.#state !== 'normal' && hasPassed) this.#become('normal')
    else if (this.#state === 'normal' && this.#pressure >= PRESSURE_TO_DEFER) this.#become('deferring')
    else if (this.#state === 'deferring' && isGrowing && hasLasted && isFarBehind) this.#become('shedding')
  }

  #become(state: OverloadState): void {
    this.#state = state
    // Deferred requests would wait for as long as the overload lasts.
    if (state === 'shedding') {
      const deferred = new Set([...this.#open].filter(({ isDeferred }) => isDeferred))
      for (const queue of this.#queues) queue.shed?.(deferred, this.#refusal)
    }
    // The oldest are running, and hold permits that later requests need.
    let running = this.#model.callsToFill?.(Infinity) ?? 1
    for (const ticket of this.#open) this.#setDeferred(ticket, state === 'deferring' && --running < 0)
    for (const queue of this.#queues) queue.reorder?.()
    this.#options.onChange(state)
  }

  #setDeferred(ticket: Ticket, isDeferred: boolean): void {
    this.#deferred += Number(isDeferred) - Number(ticket.isDeferred)
    ticket.isDeferred = isDeferred
  }
}
