// What the scheduler tells of a call that is traced or explained. Any other has no span.
import type { Failure } from '@consort/tensor'
import { overheard, type Caller, type Servable } from './call.ts'
import { totalUs, type ComputeTimes } from './statistics.ts'

/** What a call can wait for: its sequence's slots, an ensemble's or a step's permit, or an instance. */
export type WaitKind = 'sequence' | 'entrance' | 'permit' | 'queue'

/** A copy to, from or within a GPU. An undefined GPU is the host. */
export interface TensorCopy {
  /** By the name that the call's model has for it. Rows that are put together have none. */
  readonly tensor: string | undefined
  readonly from: number | undefined
  readonly to: number | undefined
  readonly byteLength: number
}

/** Where a worker found an input, or left an output. */
export interface TensorPlace {
  readonly role: 'input' | 'output'
  readonly tensor: string
  /** Undefined for host memory. */
  readonly gpu: number | undefined
  readonly byteLength: number
}

/** One call to a model. It reads the time itself, unless it is told how long ago something happened, and never throws. */
export interface Span {
  /** The W3C headers that make other spans its children, as JSON, if it is in a trace. */
  readonly carrier: string | undefined
  /**
   * For a step of an ensemble. With no `step`, it is for a script's call if this one has been `taken`, and else for a
   * piece of this one. Undefined once there are too many.
   */
  child(model: Servable, step?: number, agoUs?: number): Span | undefined
  /** Ends any other kind of wait, and begins this one. */
  wait(kind: WaitKind | undefined, agoUs?: number): void
  /** A backend has it, in a batch of so many rows. If it is given back, it waits in the queue again. */
  taken(rows: number, agoUs?: number): void
  placed(device: string): void
  /** Only on a server that has GPUs. A stream's outputs are told for each item. */
  located(place: TensorPlace): void
  copied(copy: TensorCopy): void
  /** Its execution is over. A stream has no such moment, and computes until it ends. */
  ran(times: ComputeTimes, agoUs?: number): void
  /** It is answered without its model. */
  spared?(why: 'cached' | 'skipped'): void
  /** For each response that has outputs or an error. */
  responded(error: Failure | undefined): void
  /** Only the first counts. */
  end(failure?: Failure, agoUs?: number): void
}

/** For a step whose worker may go on along a chain. It stands for the last step that has run, and each has a span of its own. */
export class ChainSpan implements Span {
  readonly #spanOf: (stepsAhead: number, agoUs?: number) => Span | undefined
  #current: Span | undefined
  #rows = 0
  #device = ''
  #deferred: { readonly stepsAhead: number; readonly tell: (span: Span) => void }[] | undefined

  constructor(spanOf: (stepsAhead: number, agoUs?: number) => Span | undefined) {
    this.#spanOf = spanOf
    this.#current = spanOf(0)
  }

  readonly child: Span['child'] = (...args) => this.#current?.child(...args)
  readonly wait: Span['wait'] = (kind) => this.#current?.wait(kind)
  readonly taken: Span['taken'] = (rows) => this.#current?.taken((this.#rows = rows))
  readonly placed: Span['placed'] = (device) => this.#current?.placed((this.#device = device))
  readonly located: Span['located'] = (place) => this.#current?.located(place)
  readonly copied: Span['copied'] = (copy) => this.#current?.copied(copy)
  readonly ran: Span['ran'] = (times) => this.#current?.ran(times)
  readonly responded: Span['responded'] = (error) => this.#current?.responded(error)

  get carrier(): string | undefined {
    return this.#current?.carrier
  }

  spared(why: 'cached' | 'skipped'): void {
    this.#current?.spared?.(why)
  }

  end(failure?: Failure): void {
    this.#current?.end(failure)
    this.#current = undefined
  }

  /** A later step has no span before `ranChain`. */
  defer(stepsAhead: number, tell: (span: Span) => void): void {
    ;(this.#deferred ??= []).push({ stepsAhead, tell })
  }

  /** The worker reports its steps together, so each is placed by the times of those after it. */
  ranChain(steps: readonly ComputeTimes[]): void {
    let agoUs = steps.reduce((sum, times) => sum + totalUs(times), 0)
    for (let at = 0; at < steps.length && this.#current; at++) {
      if (at > 0) {
        this.#current.responded(undefined)
        this.#current.end(undefined, agoUs)
        this.#current = this.#spanOf(at, agoUs)
        this.#current?.wait('queue', agoUs)
        this.#current?.taken(this.#rows, agoUs)
        this.placed(this.#device)
        for (const { stepsAhead, tell } of this.#deferred ?? []) if (stepsAhead === at) tell(this)
      }
      this.#current?.ran(steps[at]!, Math.max((agoUs -= totalUs(steps[at]!)), 0))
    }
  }
}

/** `steps` has the times of the call's own execution, and of any steps that its worker ran after it. */
export function noteSteps(span: Span, steps: readonly ComputeTimes[]): void {
  if (span instanceof ChainSpan) span.ranChain(steps)
  else span.ran(steps[0]!)
}

/** Gives `tell` the span of the step that a worker ran so many after the call's own. It must come before `noteSteps`. */
export function atStep(span: Span, stepsAhead: number, tell: (span: Span) => void): void {
  if (stepsAhead === 0) tell(span)
  else if (span instanceof ChainSpan) span.defer(stepsAhead, tell)
}

/** Ends the span just before `caller` hears the outcome. */
export function traced(caller: Caller, span: Span): Caller {
  return overheard(caller, {
    respond(response) {
      if (!response.flagsOnly) span.responded(response.error)
      if (response.final) span.end()
    },
    fail: (failure) => span.end(failure),
  })
}
