import type { Failure, GpuMemory } from '@consort/tensor'
import type { Submitted } from './call.ts'
import type { Breakable, DeadlockWatch } from './deadlock.ts'
import type { ListNode } from './list.ts'
import { RequestGroup, Ticket } from './ticket.ts'

/** What a request is charged besides its tensors, so that empty ones cannot pile up without bound. */
export const REQUEST_COST_BYTES = 4096
/** A model's requests may hold this many times the room that they leave for others. */
const HELD_PER_FREE_BYTE = 3
/** The steps of a model's requests may always make this share of the budget. */
const MIN_STEP_SHARE = 1 / 64
/** A request that waits holds no GPU memory, so there pausing comes before refusing. */
const GPU_SHARES = { pausing: 1 / 2, refusing: 3 / 4 }

/**
 * The byte budget. Output sizes are not known beforehand, so it works in tiers: admission stops at half, first steps
 * pause at three quarters, and the last quarter is for work that is under way. Each model meets the first two earlier,
 * at a threshold that falls with the room that is left, so that its backlog never takes all of that room.
 *
 * Each GPU has a budget of its own, whose tiers hold back only the models whose requests have had tensors there.
 */
export class Budget {
  readonly limitBytes: number
  readonly #arena: { readonly liveBytes: number }
  readonly #all = this.addGroup()
  #paused = new Set<() => void>()
  readonly #deadlocks: DeadlockWatch
  /** The groups for which anything is paused. */
  readonly #watched = new Map<RequestGroup, ListNode<Breakable>>()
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

  /** The same for one request, for which a GPU's memory may be short too. */
  isShortFor({ group }: Ticket): boolean {
    return this.isShort || group.gpuFullerThan(GPU_SHARES.pausing) !== undefined
  }

  get openRequests(): number {
    return this.#all.tickets.size
  }

  /** How many bytes may still be admitted. */
  get #roomBytes(): number {
    return this.limitBytes / 2 - this.usedBytes
  }

  /** For the requests to one model. */
  addGroup(): RequestGroup {
    return new RequestGroup(() => this.recheck())
  }

  /** Why a request that brings `byteLength` more cannot come in, if it cannot. `storedBytes` of those are in the arena already. */
  refusal(byteLength: number, storedBytes = 0): Failure | undefined {
    if (byteLength <= this.#roomBytes + storedBytes) return undefined
    return {
      code: 'UNAVAILABLE',
      message:
        `no room for ${byteLength} more bytes: requests may fill half of the memory budget of ${this.limitBytes} ` +
        `bytes (--memory-budget), and ${this.usedBytes} are in use`,
    }
  }

  /** Why it cannot join the requests to `model`, if it cannot. A model's only request may take all the room. */
  refusalIn(group: RequestGroup, model: string, byteLength: number, storedBytes = 0): Failure | undefined {
    if (group.tickets.size === 0) return undefined
    const full = group.gpuFullerThan(GPU_SHARES.refusing)
    if (full) return gpuRefusal(full)
    const heldBytes = group.inputBytes + Math.ceil(group.madeBytes * hostShareOf(group))
    if (heldBytes + byteLength <= HELD_PER_FREE_BYTE * (this.#roomBytes + storedBytes - byteLength)) return undefined
    return {
      code: 'UNAVAILABLE',
      message:
        `no room for ${byteLength} more bytes: the requests to model '${model}' hold ${heldBytes}, which is their ` +
        `share of the memory budget of ${this.limitBytes} bytes (--memory-budget)`,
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

  /** The ticket is held once. `inputBytes` have been counted already, in the arena or by `charge`. */
  open(request: Submitted, group: RequestGroup, inputBytes: number): Ticket {
    const ticket = new Ticket(request, this.#issued++, group, inputBytes)
    ticket.node = this.#all.tickets.push(ticket)
    ticket.groupNode = group.tickets.push(ticket)
    group.inputBytes += inputBytes + REQUEST_COST_BYTES
    this.hold(ticket)
    return ticket
  }

  hold(ticket: Ticket): void {
    ticket.holds++
    this.charge(REQUEST_COST_BYTES)
  }

  release(ticket: Ticket): void {
    if (--ticket.holds === 0) this.#close(ticket)
    this.refund(REQUEST_COST_BYTES)
    if (this.openRequests === 0) this.#onIdle?.()
  }

  /** Calls back whenever the last open request ends. */
  whenIdle(callback: () => void): void {
    this.#onIdle = callback
  }

  /** Youngest first, or each cancellation would let the next waiter start. */
  cancelAll(): void {
    for (const { request } of [...this.#all.tickets].reverse()) request.cancel()
  }

  /**
   * The group, if any, of whose requests only the oldest may start a first step now. `starting` is how many calls have
   * been chosen to start along with this one.
   */
  crowdedGroup({ group, madeBytes }: Ticket, starting: number): RequestGroup | undefined {
    if (this.isShort) return this.#all
    if (group.gpuFullerThan(GPU_SHARES.pausing)) return group
    // A request that has most of its memory goes on, so that it frees that.
    if (2 * madeBytes >= group.expectedBytes) return undefined
    const neededBytes = group.madeBytes + (starting + 1) * group.expectedBytes
    const gpuBytes = neededBytes * gpuShareOf(group)
    if (gpuBytes > 0 && gpuBytes > group.gpuCapacityBytes * GPU_SHARES.pausing) return group
    return neededBytes * hostShareOf(group) > Math.max(this.#roomBytes, this.limitBytes * MIN_STEP_SHARE)
      ? group
      : undefined
  }

  /** Calls `resume` once, the next time that more of the group's requests may be able to start. */
  pause(resume: () => void, group = this.#all): void {
    this.#paused.add(resume)
    if (!this.#watched.has(group)) this.#watched.set(group, this.#deadlocks.add(group))
  }

  /** To be called after tensors were freed, or a request began to wait for another. */
  recheck(): void {
    if (this.#paused.size === 0) return
    const paused = this.#paused
    this.#paused = new Set()
    for (const node of this.#watched.values()) this.#deadlocks.remove(node)
    this.#watched.clear()
    for (const resume of paused) resume()
  }

  #close({ node, group, groupNode, inputBytes, madeBytes }: Ticket): void {
    this.#all.tickets.remove(node!)
    group.tickets.remove(groupNode!)
    group.inputBytes -= inputBytes + REQUEST_COST_BYTES
    group.madeBytes -= madeBytes
    // One large request is soon forgotten.
    group.expectedBytes = Math.floor(group.expectedBytes * 0.875)
    group.expectedGpuBytes = Math.floor(group.expectedGpuBytes * 0.875)
  }
}

/** How much of what a group's steps make stays on GPUs. */
function gpuShareOf({ expectedGpuBytes, expectedBytes }: RequestGroup): number {
  return expectedGpuBytes && expectedGpuBytes / Math.max(expectedBytes, expectedGpuBytes)
}

/** The rest. Streams and pieces count more bytes for GPUs than for all steps, and then the host's share is not known. */
function hostShareOf(group: RequestGroup): number {
  return group.expectedGpuBytes > group.expectedBytes ? 1 : 1 - gpuShareOf(group)
}

function gpuRefusal({ gpu, capacityBytes, liveBytes }: GpuMemory): Failure {
  return {
    code: 'UNAVAILABLE',
    message:
      `no room for another request: requests may fill three quarters of the memory budget of GPU ${gpu}, of ` +
      `${capacityBytes} bytes (--gpu-memory-budget), and ${liveBytes} are in use`,
  }
}
