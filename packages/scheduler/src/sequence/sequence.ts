import type { Sequence as SequenceFlags } from '@consort/protocol'
import { releaseAll, type Failure, type TensorRef } from '@consort/tensor'
import type { Timer } from '../clock.ts'
import type { Dependent, Wait } from '../deadlock.ts'
import { List, type ListNode } from '../list.ts'
import { Rounds } from '../rounds.ts'
import type { Booking } from './booking.ts'
import type { SequenceCall } from './sequence-call.ts'
import type { Sequences, Slot } from './sequences.ts'

/** Keeps a request's place while it is on its way to the model. */
export interface Turn {
  readonly sequence: Sequence
  readonly booking: Booking
  readonly starts: boolean
  /** A nested ensemble's turn lies within that of the request that called it. */
  readonly isNested: boolean
  /** Steps that may still call the model. */
  uses: number
  /** Whether all earlier requests have had theirs. */
  isDue: boolean
  /** Set until it is closed. */
  node: ListNode<Turn> | undefined
  /** Set until its request has ended. */
  hold: ListNode<Turn> | undefined
}

/** One sequence at one model, from its START to when its last request has run. It runs one call at a time, in order. */
export class Sequence implements Dependent {
  readonly id: SequenceFlags['id']
  /** Whether further requests may join it. */
  isOpen: boolean
  /** Whether a call has reached it. */
  isStarted = false
  /** Whether its latest START failed before the model ran it. Calls are then refused until the next START. */
  needsStart = false
  /** Why calls are refused, if they are. */
  refusal: Failure | undefined
  slot: Slot | undefined
  place: ListNode<Sequence> | undefined
  /** The model's implicit state. A gap is a state that it has not written yet. */
  readonly state: (TensorRef | undefined)[] = []
  readonly #owner: Sequences
  readonly #turns = new List<Turn>()
  readonly #holds = new List<Turn>()
  readonly #calls = new List<SequenceCall>()
  /** Sequences of the same id never overlap. */
  #previous: Sequence | undefined
  #following: Sequence | undefined
  #running: SequenceCall | undefined
  #hasRun = false
  #owesStart = false
  #startHasFailed = false
  #idleTimer: Timer | undefined
  readonly #onOver: (() => void)[] = []
  readonly #rounds = new Rounds(() => this.#step())

  constructor(owner: Sequences, id: SequenceFlags['id'], previous: Sequence | undefined) {
    this.id = id
    this.isOpen = !owner.config.sequence!.isIterative
    this.#owner = owner
    this.#previous = previous
    if (previous) previous.#following = this
  }

  get isInBacklog(): boolean {
    return this.place !== undefined
  }

  /** Calls back once, when it has ended in any way and has no request left. */
  whenOver(callback: () => void): void {
    this.#onOver.push(callback)
  }

  /** `advance` is to follow. */
  addTurn(booking: Booking, uses: number, { start, end }: SequenceFlags, within: Turn | undefined): Turn {
    const isNested = within !== undefined
    const starts = start && !isNested
    const turn: Turn = {
      sequence: this,
      booking,
      starts,
      isNested,
      uses,
      isDue: false,
      node: undefined,
      hold: undefined,
    }
    turn.node = this.#turns.insertBefore(within?.node, turn)
    turn.hold = this.#holds.push(turn)
    if (end && !isNested) this.isOpen = false
    return turn
  }

  closeTurn(turn: Turn): void {
    const next = turn.node?.next?.value
    if (turn.node) this.#turns.remove(turn.node)
    turn.node = undefined
    this.advance()
    next?.booking.review()
  }

  removeTurn(turn: Turn): void {
    this.#holds.remove(turn.hold!)
    turn.hold = undefined
    this.closeTurn(turn)
  }

  /** Takes a call whose turn is due, and says whether the model is to see START with it. `advance` is to follow. */
  addCall(call: SequenceCall, { start, end }: SequenceFlags): boolean {
    const owesStart = this.#owesStart
    this.#owesStart = false
    this.isStarted = true
    if (end) this.isOpen = false
    this.#calls.push(call)
    return start || owesStart
  }

  callEnded(call: SequenceCall): void {
    if (call !== this.#running) return
    this.#running = undefined
    this.#hasRun = true
    this.advance()
  }

  /** For when the request that was to start it has not reached the model, and will not. */
  giveUpStart(): void {
    this.#startHasFailed = true
    this.advance()
  }

  timeOut(timeoutUs: number): void {
    const message = `timeout of the corresponding sequence has been expired: ${this.#describe()} had no slot after ${timeoutUs} microseconds`
    this.abort({ code: 'UNAVAILABLE', message })
  }

  instanceLost(): void {
    if (!this.#hasRun && !this.#running?.isOnInstance) return
    this.abort({ code: 'UNAVAILABLE', message: `${this.#describe()} has ended, since the instance that held it died` })
  }

  /** Ends it, and fails all its requests that have not begun to run. */
  abort(failure: Failure): void {
    if (this.refusal) return
    this.isOpen = false
    this.refusal = failure
    const calls = [...this.#calls]
    const guests = [...this.#turns].map(({ booking }) => booking.guest)
    while (this.#calls.first) this.#calls.remove(this.#calls.first)
    this.#running?.forfeit(failure)
    for (const request of [...calls, ...guests]) request.fail(failure)
    this.advance()
  }

  /** What keeps its first turn from coming. */
  obstacles(): Dependent[] {
    return [...(this.isInBacklog ? [this.#owner] : []), ...(this.#previous ? [this.#previous] : [])]
  }

  /** With no request left, it will idle out. */
  waitsFor(): Wait {
    const guest = (this.isOpen ? this.#holds : this.#turns).first?.value.booking.guest
    return { need: 'all', on: [...(guest ? [guest] : []), ...this.callAhead(), ...this.obstacles()] }
  }

  /** The next request, if it has yet to reach the model. */
  nextGuest(): Dependent[] {
    return this.#turns.first ? [this.#turns.first.value.booking.guest] : []
  }

  callAhead(): Dependent[] {
    return this.#running ? [this.#running] : []
  }

  advance(): void {
    this.#rounds.run()
  }

  #step(): void {
    const first = this.#turns.first?.value
    this.#idleTimer?.cancel()
    if (this.#startHasFailed && !this.isStarted && !first?.isNested && !this.refusal) {
      this.isOpen = false
      this.refusal = this.#owner.mustStart(this.id)
    }
    const next = this.#calls.first
    if (next && !this.#running) {
      this.#calls.remove(next)
      ;(this.#running = next.value).run(this.slot!)
    }
    if (first?.node && !first.isDue && !this.isInBacklog && !this.#previous) {
      first.isDue = true
      this.#owesStart ||= first.starts
      first.booking.review()
    }
    if (this.#running || this.#calls.size > 0) return
    if (this.needsStart && this.#turns.size === 0) this.isOpen = false
    if (this.refusal || (!this.isOpen && this.#turns.size === 0)) this.#leave()
    else if (this.#holds.size === 0) this.#idleTimer = this.#owner.whenIdleTooLong(() => this.close())
  }

  /** Lets the requests that it has run, and takes no more. */
  close(): void {
    this.isOpen = false
    this.advance()
  }

  #leave(): void {
    if (this.slot || this.isInBacklog) {
      releaseAll(this.state.splice(0))
      this.#owner.unseat(this)
      this.advance()
    }
    if (this.#turns.size > 0) return
    const [previous, following] = [this.#previous, this.#following]
    this.#previous = this.#following = undefined
    this.#owner.forget(this, previous)
    for (const callback of this.#onOver.splice(0)) callback()
    if (previous) previous.#following = following
    if (!following) return
    following.#previous = previous
    following.advance()
  }

  #describe(): string {
    return `sequence ${this.id} of model '${this.#owner.config.name}'`
  }
}
