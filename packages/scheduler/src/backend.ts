// The seam between a model's queue and whatever runs the model.
import type { Parameters } from '@consort/protocol'
import type { Failure, TensorList } from '@consort/tensor'
import type { Call, Caller, Link, Servable, Submitted } from './call.ts'
import type { ComputeTimes } from './statistics.ts'

/**
 * The instances of one model version. A backend pulls work when it has room, so that batches are formed late and
 * waiting work stays in the queue, where it can be counted, timed out and cancelled.
 */
export interface Backend {
  /** How many executions it can run at once. */
  readonly capacity: number
  /** False while no instance can run anything, until one has been replaced. */
  readonly isAlive: boolean
  /** Whether it is about to stop. It then gets new sequences only if no other instance can take them. */
  readonly isDraining?: boolean
  /** Whether any of its instances is meant to read inputs on a GPU. */
  readonly takesGpuTensors?: boolean
  /** Whether a live instance can read inputs on this GPU. */
  readsGpu?(gpu: number): boolean
  /** Whether an instance is alive, and says that it is ready if it has a say. */
  isReady(): boolean | Promise<boolean>
  /** There may be work in `source`. The backend takes from it, now or when it has room, until it gets nothing. */
  wake(source: WorkSource): void
  /** One of the execution's calls was cancelled. If it is now abandoned and has not started, it may be given back. */
  interrupt(execution: Execution, call: number): void
}

export interface WorkSource {
  /** If not, `take` would give nothing before the next `wake`. */
  readonly hasWaiting: boolean
  /**
   * For an instance that can read these GPUs' memory. Each input is on one of them, or has a copy on the host. If it
   * gives nothing, there may still be work for an instance on another GPU.
   */
  take(gpus?: readonly number[]): Execution | undefined
  /** For a backend that has no instance left and cannot start one. */
  failWaiting(failure: Failure): void
  /** An instance has died, with whatever it remembered. Comes before its executions are failed. */
  instanceLost?(): void
  /** An instance can run again. */
  instanceRecovered?(): void
}

/**
 * One batch. Its inputs stay valid, and must stay unchanged, until the backend has called `finish` or `giveBack`,
 * exactly one of them and never from within `take`. That holds after a cancellation too, since a worker may be reading.
 */
export interface Execution {
  readonly calls: readonly (CallContent & Pick<Call, 'isFromScript'>)[]
  /** Steps that the backend may run as well, from the first on and as many as it likes. Only a lone call has any. */
  readonly onward: readonly Link[]
  /** Whether all its calls have been cancelled. */
  readonly abandoned: boolean
  /** Whether its calls may be for different clients. What is said of the whole batch must then reach none of them. */
  readonly mixesClients: boolean
  /** When its queue time ends: when it was taken, unless the backend has had it wait behind other work since. */
  turnUs: number
  /** When a call's own timeout runs out, or Infinity. */
  deadlineUs(call: number): number
  windowOf(call: number): Window
  /** For a call that is answered by sends. At most once for each call, and before `finish`. */
  open(call: number, producer: Producer): Outlet
  /**
   * Asks, before `finish`, for a call with an outlet to come again in a later execution. There it `isResumed`, and keeps
   * that outlet. If the call ends in any other way than through the outlet, its producer is cancelled.
   */
  reschedule(call: number): void
  /**
   * `outcomes` has an entry for each call, whose tensors pass to the scheduler; `steps`, one for each step that ran.
   * For a call with an outlet, undefined lets its stream go on without the instance, and a failure ends it.
   */
  finish(
    outcomes: readonly (Outcome | undefined)[],
    steps: readonly ComputeTimes[],
    parameters?: readonly (Parameters | undefined)[],
  ): void
  /** It never started: its calls wait again, at the front. */
  giveBack(): void
  /**
   * Calls another model through its queue, for a script that is running this execution. The call takes over the inputs,
   * inherits the priority, what is left of the timeout and any later cancellation, and may end before this returns. It
   * works after `finish` too, and inherits nothing once all the execution's streams have ended.
   */
  call(model: Servable, call: ScriptCall, listener: ScriptListener): Pick<Submitted, 'cancel'>
}

/** Having sent, a producer waits while its responses without credit are as many as `items`, or larger than `bytes`. */
export interface Window {
  readonly items: number
  readonly bytes: number
}

/** The model's end of a stream. Either call may come from within a call to the outlet, and `cancel` from within `open`. */
export interface Producer {
  /** For the oldest response that has had none. One comes for every `send`. */
  credit(): void
  /** Nobody listens any more, so later sends are dropped. */
  cancel(): void
}

/**
 * The scheduler's end of a stream. The backend must end it, after a cancellation or a death too, since the call holds
 * its permits until then. Whatever comes after the end is dropped.
 */
export interface Outlet {
  /** Takes over the tensors. A failure ends the stream only if it is final. An ordinary model's first send is final. */
  send(outcome: Outcome, final: boolean, parameters?: Parameters): void
  /** The final flag alone. */
  close(): void
  /** The producer is gone. */
  fail(failure: Failure): void
}

export type CallContent = Pick<Call, 'options' | 'inputs' | 'outputs' | 'gpuOutputs' | 'span'>

export interface ScriptCall extends CallContent {
  /** The script cannot tell which of its overlapping executions made it, so it inherits nothing from this one. */
  readonly isUnowned: boolean
  /** Which of the execution's calls it is for, if the script knows. Only tracing asks. */
  readonly member?: number | undefined
}

export type ScriptListener = Pick<Caller, 'respond' | 'fail'> & Partial<Pick<Caller, 'end'>>

/** Takes the place of a message that may quote another client's request. */
export const BATCH_ERROR = 'the batch that held this request failed, and the log of the server says why'

export type Outcome = TensorList | Failure

export function isFailure(outcome: object): outcome is Failure {
  return (outcome as Partial<Failure>).code !== undefined
}
