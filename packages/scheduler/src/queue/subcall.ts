import type { RequestOptions } from '@consort/protocol'
import { releaseAll, type Failure, type TensorList } from '@consort/tensor'
import type { ScriptCall, ScriptListener } from '../backend.ts'
import {
  CANCELLED,
  discard,
  type Call,
  type Caller,
  type CallFailure,
  type Response,
  type Servable,
  type Submitted,
} from '../call.ts'
import type { SchedulerContext } from '../context.ts'
import { NO_WAIT, type Breakable, type Dependent, type Wait } from '../deadlock.ts'
import { submitForHost } from '../gpu/delivery.ts'
import type { Nesting } from '../limits.ts'
import type { List, ListNode } from '../list.ts'
import { traced, type Span } from '../span.ts'
import { StallWatch } from '../stall.ts'
import type { Ticket } from '../ticket.ts'

type Script = Dependent & { readonly isOver: boolean }

/** A call that a running script makes. It keeps its client's request open, since it may outlive the script. */
export class Subcall implements Caller, Breakable {
  isUnowned = false
  readonly reader: Script
  readonly #ticket: Ticket
  readonly #listener: ScriptListener
  readonly #context: SchedulerContext
  readonly #siblings: List<Subcall>
  /** Set until it has been answered. */
  #places: { readonly watched: ListNode<Breakable>; readonly sibling: ListNode<Subcall> } | undefined
  #submitted: Submitted | undefined
  #stall: StallWatch | undefined
  #span: Span | undefined

  /** It is among `siblings` for as long as the script has no answer. */
  constructor(
    ticket: Ticket,
    listener: ScriptListener,
    script: Script,
    siblings: List<Subcall>,
    context: SchedulerContext,
  ) {
    this.reader = script
    this.#ticket = ticket
    this.#listener = listener
    this.#context = context
    this.#siblings = siblings
  }

  get hasUnread(): boolean {
    return this.#stall?.hasUnread ?? false
  }

  start(
    model: Servable,
    { inputs, outputs, gpuOutputs, isUnowned }: ScriptCall,
    options: RequestOptions,
    nesting: Nesting,
    span: Span | undefined,
  ): void {
    this.#span = span
    if (span) noteSent(span, model, inputs)
    this.isUnowned = isUnowned
    this.#context.budget.hold(this.#ticket)
    this.#places = { watched: this.#context.deadlocks.add(this), sibling: this.#siblings.push(this) }
    const call = {
      ticket: this.#ticket,
      options,
      inputs,
      outputs,
      gpuOutputs,
      isFirstStep: false,
      isFromScript: true,
      isPaced: false,
      nesting,
      onward: [],
      caller: span ? traced(this, span) : this,
      span,
    }
    // A model that is being restarted is waited for. Only one that says so itself is not ready.
    const verdict = model.isReady()
    if (typeof verdict === 'boolean') this.#submitted = submitForHost(model, call, this.#context)
    else void verdict.then((isReady) => this.#onVerdict(isReady, model, call))
  }

  cancel(): void {
    if (this.#submitted) this.#submitted.cancel()
    else this.fail(CANCELLED)
  }

  waitsFor(): Wait {
    return this.#submitted ? { need: 'all', on: [this.#submitted] } : NO_WAIT
  }

  break(failure: Failure): void {
    this.fail(failure)
    this.cancel()
  }

  respond(response: Response): void {
    if (!this.#places) return discard(response)
    if (response.final) {
      this.#leave()
      return this.#listener.respond(response)
    }
    // A running script may be slow for good reasons. One that has ended has left its stream behind.
    this.#stall ??= new StallWatch(this.#context, () => this.reader.isOver && this.cancel())
    this.#listener.respond({ ...response, credit: this.#stall.watch(response.credit!) })
  }

  fail(failure: CallFailure): void {
    if (!this.#places) return
    this.#leave()
    this.#span?.end(failure)
    this.#listener.fail(failure)
  }

  end(): void {
    this.#listener.end?.()
    this.#context.budget.release(this.#ticket)
  }

  #onVerdict(isReady: boolean, model: Servable, call: Call): void {
    if (isReady && this.#places) return void (this.#submitted = submitForHost(model, call, this.#context))
    releaseAll(call.inputs)
    this.fail({ code: 'UNAVAILABLE', message: `model '${model.config.name}' is not ready` })
    this.end()
  }

  #leave(): void {
    this.#context.deadlocks.remove(this.#places!.watched)
    this.#siblings.remove(this.#places!.sibling)
    this.#places = undefined
    this.#stall?.stop()
  }
}

/** A script sends a tensor that is on a GPU by copying it to the arena there. */
function noteSent(span: Span, { config }: Servable, inputs: TensorList): void {
  config.inputs.forEach(({ name }, index) => {
    const block = inputs[index]?.block
    const gpu = block?.gpuMemory?.gpu
    if (gpu !== undefined) span.copied({ tensor: name, from: gpu, to: gpu, byteLength: block!.byteLength })
  })
}
