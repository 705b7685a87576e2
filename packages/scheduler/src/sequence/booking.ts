import type { Sequence as SequenceFlags } from '@consort/protocol'
import type { Failure } from '@consort/tensor'
import { CANCELLED, type Call } from '../call.ts'
import type { Timer } from '../clock.ts'
import type { SchedulerContext } from '../context.ts'
import type { Breakable, Dependent, Wait } from '../deadlock.ts'
import { List, type ListNode } from '../list.ts'
import type { Sequence, Turn } from './sequence.ts'
import type { Sequences } from './sequences.ts'

/** A request that has a booking. */
export interface Guest extends Dependent {
  /** First when it may set out, and again whenever one of its turns has come. */
  proceed(): void
  fail(failure: Failure): void
}

/** One turn's end lets the next guest go, and so on down a long line. They are taken in a loop, to keep the stack flat. */
const toReview = new List<Booking>()

/**
 * A request's place in its sequence, at each stateful model that it will reach. All are taken at once, on arrival, so
 * the models agree on the order of requests, and no two sequences each hold a slot that the other waits for.
 */
export class Booking implements Breakable {
  readonly guest: Guest
  readonly #entrance: object
  readonly #call: Call
  readonly #context: SchedulerContext
  readonly #turns = new Map<Sequences, Turn>()
  #state: 'waiting' | 'under way' | 'ended' = 'waiting'
  #isHeldUp = false
  #watched: ListNode<Breakable> | undefined
  #timer: Timer | undefined

  /** Guests that pass through the same `entrance` keep their order there. */
  constructor(guest: Guest, entrance: object, call: Call, context: SchedulerContext) {
    this.guest = guest
    this.#entrance = entrance
    this.#call = call
    this.#context = context
  }

  /** `models` has each model once for every step that will `pass` it. A model that will refuse the call gets no turn. */
  book(models: readonly Sequences[]): void {
    const { booking: outer, options } = this.#call
    const flags = options.sequence!
    const willing = [...new Set(models)].filter((model) => (outer ? outer.turnAt(model) : !model.refusal(flags)))
    // A restart keeps its slots only if it has them all, or it would wait for some out of order.
    const isNew = !outer && flags.start && !willing.every((model) => model.live(flags.id)?.isStarted)
    const full = isNew ? willing.map((model) => model.checkBacklog()).find(Boolean) : undefined
    if (full) return this.guest.fail(full)

    const replaced = isNew ? willing.map((model) => model.live(flags.id)) : []
    for (const model of willing) {
      const within = outer?.turnAt(model)
      const sequence = within?.sequence ?? (isNew ? model.begin(flags.id) : model.live(flags.id)!)
      const uses = models.filter((other) => other === model).length
      this.#turns.set(model, sequence.addTurn(this, uses, flags, within))
    }
    for (const sequence of replaced) sequence?.close()
    for (const { sequence } of this.#turns.values()) sequence.advance()
    this.review()
  }

  turnAt(model: Sequences): Turn | undefined {
    return this.#turns.get(model)
  }

  isDueAt(models: readonly Sequences[]): boolean {
    return models.every((model) => this.#turns.get(model)?.isDue ?? true)
  }

  /** Whether it serves a call whose sequence a step has set. If not, slots that it holds for nothing are given up. */
  keepsFor({ id }: SequenceFlags, models: readonly Sequences[]): boolean {
    if (models.every((model) => this.#turns.get(model)?.sequence.id === id)) return true
    for (const model of models) this.#turns.get(model)?.sequence.giveUpStart()
    return false
  }

  /** One step has sent these models all that it will. */
  pass(models: readonly Sequences[]): void {
    for (const turn of models.map((model) => this.#turns.get(model))) {
      if (turn && --turn.uses === 0) turn.sequence.closeTurn(turn)
    }
    this.review()
  }

  /** A request that is cancelled before a model has had it leaves a hole, so the rest of its sequence goes with it. */
  end(outcome: 'succeeded' | 'failed' | 'cancelled'): void {
    if (this.#state === 'ended') return
    this.#stopWaiting('ended')
    this.#setHeldUp(false)
    for (const turn of this.#turns.values()) {
      if (outcome === 'cancelled' && turn.node) turn.sequence.abort(CANCELLED)
      if (outcome !== 'succeeded' && turn.starts) turn.sequence.giveUpStart()
      turn.sequence.removeTurn(turn)
    }
  }

  /** To be called when one of its turns may have moved. */
  review(): void {
    toReview.push(this)
    if (toReview.size > 1) return
    for (let node; (node = toReview.first); toReview.remove(node)) node.value.#review()
  }

  waitsFor(): Wait {
    const turns = [...this.#turns.values()].filter(({ node, isDue }) => node && !isDue)
    const on = turns.flatMap(({ sequence, node }) => [
      ...sequence.obstacles(),
      ...(node!.previous ? [node!.previous.value.booking.guest] : []),
    ])
    return { need: 'all', on }
  }

  break(failure: Failure): void {
    this.guest.fail(failure)
  }

  #review(): void {
    if (this.#state === 'ended') return
    const turns = [...this.#turns.values()]
    this.#setHeldUp(turns.some(({ node, isDue }) => node && !isDue))
    if (this.#state === 'under way') return this.guest.proceed()
    if (!turns.every((turn) => this.#maySetOut(turn))) return this.#wait()
    this.#stopWaiting('under way')
    for (const { node } of turns) node?.next?.value.booking.review()
    this.guest.proceed()
  }

  /** Behind a request that came by another way, it could take a permit that the earlier one has yet to ask for. */
  #maySetOut({ isDue, node }: Turn): boolean {
    const ahead = node?.previous?.value.booking
    return isDue || (ahead !== undefined && ahead.#entrance === this.#entrance && ahead.#state === 'under way')
  }

  #wait(): void {
    if (this.#watched) return
    const { clock, deadlocks } = this.#context
    const { timeoutUs } = this.#call.options
    this.#watched = deadlocks.add(this)
    if (timeoutUs === 0) return
    this.#timer = clock.at(clock.nowUs() + timeoutUs, () => {
      const sequences: Sequence[] = [...this.#turns.values()].map(({ sequence }) => sequence)
      for (const sequence of sequences.filter(({ isInBacklog }) => isInBacklog)) sequence.timeOut(timeoutUs)
    })
  }

  #stopWaiting(state: 'under way' | 'ended'): void {
    this.#state = state
    this.#timer?.cancel()
    if (this.#watched) this.#context.deadlocks.remove(this.#watched)
    this.#watched = undefined
  }

  #setHeldUp(isHeldUp: boolean): void {
    if (isHeldUp === this.#isHeldUp) return
    this.#isHeldUp = isHeldUp
    this.#call.ticket.waits += isHeldUp ? 1 : -1
    this.#context.budget.recheck()
  }
}
