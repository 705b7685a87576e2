import type { Failure } from '@consort/tensor'
import type { Budget } from '../budget.ts'
import type { Ticket } from '../ticket.ts'

/** What an item is charged besides its tensors. */
const ITEM_COST_BYTES = 1024
/** A stream's items may take this share of the budget, so that one fast producer leaves room for other requests. */
const STREAM_SHARE = 1 / 16
/** Once this share is in use, each stream gets less, so that together they stay below the half at which admission stops. */
const CROWDED_SHARE = 1 / 4
const CROWDED_STREAM_SHARE = 1 / 1024
const MOST_ITEMS = 1024
/** Until an item has been through all its steps, nobody knows how large it grows. */
const MOST_UNMEASURED_ITEMS = 64

/** Decides how many items of one stream may be under way, and holds the producer's credit until there is room. */
export class Pacer {
  readonly #budget: Budget
  readonly #ticket: Ticket
  #credits: (() => void)[] = []
  #items = 0
  #underWay = 0
  #itemBytes = 0
  #isMeasured = false

  constructor(budget: Budget, ticket: Ticket) {
    this.#ticket = ticket
    this.#budget = budget
  }

  /** One item can always move, or a paused producer could hold an instance for ever. */
  hasRoom(resting: number): boolean {
    if (this.#underWay <= resting) return true
    const { limitBytes, usedBytes } = this.#budget
    const share = usedBytes < limitBytes * CROWDED_SHARE ? STREAM_SHARE : CROWDED_STREAM_SHARE
    const gpuRoomBytes = this.#ticket.group.gpuCapacityBytes * STREAM_SHARE || Infinity
    const fitting = Math.min(limitBytes * share, gpuRoomBytes) / (this.#itemBytes + ITEM_COST_BYTES)
    const most = Math.min(fitting, this.#isMeasured ? MOST_ITEMS : MOST_UNMEASURED_ITEMS)
    return this.#underWay + 1 <= most && !this.#budget.isShortFor(this.#ticket)
  }

  /** Counts an item, and says so if that was more than the budget holds. */
  arrived(): Failure | undefined {
    this.#items++
    this.#budget.charge(ITEM_COST_BYTES)
    return this.#budget.overflow(0)
  }

  started(): void {
    this.#underWay++
  }

  grew(byteLength: number): void {
    this.#itemBytes = Math.max(this.#itemBytes, byteLength)
  }

  /** An item has been through its steps. One large item is soon forgotten. */
  measured(byteLength: number): void {
    this.#isMeasured = true
    this.#itemBytes = Math.max(this.#itemBytes * 0.875, byteLength)
  }

  /** An item has been passed on, and taken. */
  left(): void {
    this.#items--
    this.#underWay--
    this.#budget.refund(ITEM_COST_BYTES)
  }

  withhold(credit: () => void): void {
    this.#credits.push(credit)
  }

  giveCredit(): void {
    if (this.#credits.length === 0) return
    const credits = this.#credits
    this.#credits = []
    for (const credit of credits) credit()
  }

  clear(): void {
    this.#budget.refund(this.#items * ITEM_COST_BYTES)
    this.#items = 0
    this.giveCredit()
  }
}
