// What the scheduler tells of a call that is traced or explained. Any other has no span.
import type { Failure } from '@consort/tensor'
import { overheard, type Caller, type Servable } from './call.ts'
import type { ComputeTimes } from './statistics.ts'

/** What a call can wait for: its sequence's slots, an ensemble's or a step's permit, or an instance. */
export type WaitKind = 'sequence' | 'entrance' | 'permit' | 'queue'

/** One call to a model. It reads the time itself, and never throws. */
export interface Span {
  /** The W3C headers that make other spans its children, as JSON, if it is in a trace. */
  readonly carrier: string | undefined
  /**
   * For a step of an ensemble. With no `step`, it is for a script's call if this one has been `taken`, and else for a
   * piece of this one. Undefined once there are too many.
   */
  child(model: Servable, step?: number): Span | undefined
  /** Ends any other kind of wait, and begins this one. */
  wait(kind: WaitKind | undefined): void
  /** A backend has it, in a batch of so many rows. If it is given back, it waits in the queue again. */
  taken(rows: number): void
  placed(device: string): void
  /** Its execution is over. A stream has no such moment, and computes until it ends. */
  ran(times: ComputeTimes): void
  /** It is answered without its model. */
  spared?(why: 'cached' | 'skipped'): void
  /** For each response that has outputs or an error. */
  responded(error: Failure | undefined): void
  /** Only the first counts. */
  end(failure?: Failure): void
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
