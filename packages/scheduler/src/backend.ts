// The seam between a model's queue and whatever runs the model.
import type { Failure, TensorList } from '@consort/tensor'
import type { Call, Link } from './call.ts'
import type { ComputeTimes } from './statistics.ts'

/**
 * The instances of one model version. A backend pulls work when it has room, so that batches are formed late and
 * waiting work stays in the queue, where it can be counted, timed out and cancelled.
 */
export interface Backend {
  /** Whether an instance is alive. */
  readonly ready: boolean
  /** There may be work in `source`. The backend takes from it, now or when it has room, until it gets nothing. */
  wake(source: WorkSource): void
  /** Nobody wants the result any more. The backend gives the execution back if it has not started. */
  interrupt(execution: Execution): void
}

export interface WorkSource {
  take(): Execution | undefined
  /** For a backend that has no instance left and cannot start one. */
  failWaiting(failure: Failure): void
}

/**
 * One batch. Its inputs stay valid, and must stay unchanged, until the backend has called `finish` or `giveBack`,
 * exactly one of them and never from within `take`. That holds after a cancellation too, since a worker may be reading.
 */
export interface Execution {
  readonly calls: readonly Pick<Call, 'ticket' | 'inputs' | 'outputs'>[]
  /** Steps that the backend may run as well, from the first on and as many as it likes. Only a lone call has any. */
  readonly onward: readonly Link[]
  /** `outcomes` has an entry for each call, whose tensors pass to the scheduler; `steps`, one for each step that ran. */
  finish(outcomes: readonly Outcome[], steps: readonly ComputeTimes[]): void
  /** It never started: its calls wait again, at the front. */
  giveBack(): void
}

export type Outcome = TensorList | Failure

export function isFailure(outcome: object): outcome is Failure {
  return !Array.isArray(outcome)
}
