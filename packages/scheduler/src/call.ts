// How one model is asked for an answer, by a client or by an ensemble.
import type { ModelConfig } from '@consort/config'
import type { Parameters, RequestOptions } from '@consort/protocol'
import { releaseAll, type Failure, type TensorList } from '@consort/tensor'
import type { Backend } from './backend.ts'
import type { Dependent } from './deadlock.ts'
import type { Nesting } from './limits.ts'
import type { Booking } from './sequence/booking.ts'
import type { Sequences } from './sequence/sequences.ts'
import type { Span } from './span.ts'
import type { ComputeTimes, Statistics } from './statistics.ts'
import type { Ticket } from './ticket.ts'

/** One version of a model or an ensemble. */
export interface Servable {
  readonly config: ModelConfig
  readonly statistics: Statistics
  /** Set if nothing needs a say before its calls run, so that a worker may go on to it from the step before. */
  readonly chainable: Backend | undefined
  /** Whether it, and each of its steps, can serve. It takes a promise only where a model's own code has a say. */
  isReady(): boolean | Promise<boolean>
  /** The stateful models that these outputs need, each once. With no list, all: a call of a sequence reaches those. */
  statefulFor(outputs?: readonly number[]): readonly Sequences[]
  /** Whether this input may be read on a GPU, so that it is worth leaving there. Absent means never. */
  takesOnGpu?(input: number): boolean
  /** For an ensemble, the version that each step means at present. */
  stepModels?(): readonly (Servable | undefined)[]
  /** How many calls of so many rows it takes at once to keep its instances' batches full. Absent means one. */
  callsToFill?(rows: number): number
  /** Whether so many calls wait that are not deferred, and enough to keep it busy. Never, if its config bounds them. */
  hasBacklog?(calls: number): boolean
  /** Puts the waiting calls in order again, after some have been deferred or have ceased to be. */
  reorder?(): void
  /** Fails the waiting calls of these requests, but for those that scripts have made. */
  shed?(tickets: ReadonlySet<Ticket>, failure: Failure): void
  /** Never throws. A call that is refused, or whose steps are all skipped, has ended by the time this returns. */
  submit(call: Call): Submitted
}

export interface CallOptions extends RequestOptions {
  /** The request's own timeout, where `timeoutUs` is only what is left of it. */
  readonly wholeTimeoutUs?: number
}

export interface Call {
  /** The client's request that this call serves. */
  readonly ticket: Ticket
  readonly options: CallOptions
  /** The callee takes over one reference to each. */
  readonly inputs: TensorList
  /** The wanted outputs, as indices of the config's. */
  readonly outputs: readonly number[]
  /** Those that are worth leaving on a GPU. This only saves copies: any tensor may turn out to be in any memory. */
  readonly gpuOutputs?: readonly number[] | undefined
  /** Whether it reads nothing but the client's tensors. Such calls pause when memory is short. */
  readonly isFirstStep: boolean
  /** Whether a script waits for it, and so holds an instance meanwhile. */
  readonly isFromScript: boolean
  /** Whether `max_inflight_requests` is to hold its stream back item by item. */
  readonly isPaced: boolean
  /** Whether it is, or serves, a piece of a step after the first. A full queue makes it wait, and does not refuse it. */
  readonly isLaterPiece?: boolean | undefined
  /** Set below a script, or a step that is cut into pieces. */
  readonly nesting?: Nesting | undefined
  /** The place in its sequence that an ensemble has taken for it. */
  readonly booking?: Booking | undefined
  /** Steps that the callee may run as well, each on the outputs of the one before. */
  readonly onward: readonly Link[]
  readonly caller: Caller
  /** Set if it is traced. Its caller ends it. */
  readonly span?: Span | undefined
}

/** A script's call is never deferred: the script holds an instance meanwhile, and may serve other requests too. */
export function isDeferred({ ticket, isFromScript }: Call): boolean {
  return ticket.isDeferred && !isFromScript
}

/** Whether it is a later iteration of a rescheduled request. Its responses go to the stream that the first one opened. */
export function isResumed({ sequence }: ModelConfig, { options }: Pick<Call, 'options'>): boolean {
  return sequence?.isIterative === true && options.sequence?.start === false
}

/** A step that reads all that the step before it gives, and nothing else. */
export interface Link {
  readonly model: Servable
  /** For each of its inputs, the index of the previous model's output that feeds it. */
  readonly sources: readonly number[]
  readonly outputs: readonly number[]
  readonly gpuOutputs: readonly number[]
}

/**
 * Hears a call's stream: responses up to a final one, or else one failure, and then always `end`. An ordinary model's
 * stream is one response. A decoupled one pauses when a few of its responses have had no credit.
 */
export interface Caller {
  /** What its credit waits for, if that is anything inside the server. */
  readonly reader?: Dependent | undefined
  /** Whether the call should pause while memory is short, since its result could not be passed on yet. */
  canWait?(): boolean
  respond(response: Response): void
  /** Comes as soon as the outcome is known, while work may still be running. */
  fail(failure: CallFailure): void
  /** The call leaves its model's queue without having run. */
  dropped?(): void
  /** The model's execution is over, though the call's stream may go on. */
  leftInstance?(): void
  /** Comes in place of `leftInstance` if the model wants the call again. Only the sequence batcher listens. */
  rescheduled?(): void
  /** Nothing of the call is queued or running any more. */
  end(): void
}

export interface Response {
  /** The caller takes over one reference to each. */
  readonly outputs: TensorList
  readonly final: boolean
  /** The model's own. An ensemble drops those of its steps. */
  readonly parameters: Parameters | undefined
  /** How many of the onward steps ran too. The outputs are those of the last step that ran. */
  readonly stepsAhead: number
  /** Summed over those steps. */
  readonly compute: ComputeTimes
  /** Set if any ran ahead. */
  readonly computeOfEach?: readonly ComputeTimes[]
  /** With a final response: how long the call waited before its model started on it. */
  readonly queueUs?: number
  /** Only in a stream. To be called exactly once, when there is room for another response or none is wanted. */
  readonly credit?: (() => void) | undefined
  /** It comes from the response cache, and took none of the model's time. */
  readonly isCached?: boolean
  /** It carries nothing but the final flag. */
  readonly flagsOnly?: boolean
  /** A decoupled model's error that does not end its stream. There are then no outputs. */
  readonly error?: Failure | undefined
}

export function flagsOnly(compute: ComputeTimes): Response {
  return { outputs: [], final: true, parameters: undefined, stepsAhead: 0, compute, flagsOnly: true }
}

/** Passes on all that `caller` should hear, and lets `before` see each response or failure first. */
export function overheard(caller: Caller, before: Pick<Caller, 'respond'> & Partial<Pick<Caller, 'fail'>>): Caller {
  return {
    reader: caller.reader,
    canWait: () => caller.canWait?.() ?? false,
    respond(response) {
      before.respond(response)
      caller.respond(response)
    },
    fail(failure) {
      before.fail?.(failure)
      caller.fail(failure)
    },
    leftInstance: () => caller.leftInstance?.(),
    end: () => caller.end(),
  }
}

/** For a response that nobody wants. */
export function discard({ outputs, credit }: Response): void {
  releaseAll(outputs)
  credit?.()
}

export interface CallFailure extends Failure {
  /** Set if it was one of the onward steps that failed. */
  readonly stepsAhead?: number
  /** The model's input that was at fault. */
  readonly input?: string
}

export interface Submitted extends Dependent {
  /** Whether it is in a queue or at an entrance. */
  readonly isWaiting?: boolean
  /** Fails the call with CANCELLED and drops what has not started. Harmless once the outcome is known. */
  cancel(): void
}

export const CANCELLED: Failure = { code: 'CANCELLED', message: 'the request was cancelled' }

/** `waitedUs` is the call's timeout, or a queue's shorter one. */
export function timedOut(place: string, waitedUs: number, options: CallOptions): Failure {
  const timeoutUs = waitedUs === options.timeoutUs ? (options.wholeTimeoutUs ?? waitedUs) : waitedUs
  return { code: 'UNAVAILABLE', message: `Request timeout expired after ${timeoutUs} microseconds ${place}` }
}

export function allReady(answers: readonly (boolean | Promise<boolean>)[]): boolean | Promise<boolean> {
  if (answers.includes(false)) return false
  return (
    answers.every((answer) => answer === true) ||
    Promise.all(answers.map(async (answer) => answer)).then((all) => all.every(Boolean))
  )
}
