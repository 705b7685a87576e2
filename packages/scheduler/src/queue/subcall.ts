import type { Failure } from '@consort/tensor'
import type { Call, Caller, CallFailure, Response, Servable, Submitted } from '../call.ts'
import type { SchedulerContext } from '../context.ts'
import { NO_WAIT, type Breakable, type Wait } from '../deadlock.ts'
import type { List, ListNode } from '../list.ts'

/** A call that a running script makes. It keeps its client's request open, since it may outlive the script. */
export class Subcall implements Caller, Breakable {
  readonly #call: Omit<Call, 'caller'>
  readonly #listener: Omit<Caller, 'end'>
  readonly #context: SchedulerContext
  readonly #siblings: List<Subcall>
  /** Set until it has been answered. */
  #places: { readonly watched: ListNode<Breakable>; readonly sibling: ListNode<Subcall> } | undefined
  #submitted: Submitted | undefined

  /** It is among `siblings` for as long as the script has no answer. */
  constructor(
    call: Omit<Call, 'caller'>,
    listener: Omit<Caller, 'end'>,
    siblings: List<Subcall>,
    context: SchedulerContext,
  ) {
    this.#call = call
    this.#listener = listener
    this.#context = context
    this.#siblings = siblings
  }

  start(model: Servable): void {
    this.#context.budget.hold(this.#call.ticket)
    this.#places = { watched: this.#context.deadlocks.add(this), sibling: this.#siblings.push(this) }
    this.#submitted = model.submit({ ...this.#call, caller: this })
  }

  cancel(): void {
    this.#submitted?.cancel()
  }

  waitsFor(): Wait {
    return this.#submitted ? { need: 'all', on: [this.#submitted] } : NO_WAIT
  }

  break(failure: Failure): void {
    this.fail(failure)
    this.cancel()
  }

  respond(response: Response): void {
    this.#leave()
    this.#listener.respond(response)
  }

  fail(failure: CallFailure): void {
    if (!this.#places) return
    this.#leave()
    this.#listener.fail(failure)
  }

  end(): void {
    this.#context.budget.release(this.#call.ticket)
  }

  #leave(): void {
    this.#context.deadlocks.remove(this.#places!.watched)
    this.#siblings.remove(this.#places!.sibling)
    this.#places = undefined
  }
}
