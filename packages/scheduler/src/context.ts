import type { ModelConfig } from '@consort/config'
import type { Arena } from '@consort/tensor'
import type { Budget } from './budget.ts'
import type { ResponseCache } from './cache/response-cache.ts'
import type { Clock } from './clock.ts'
import type { DeadlockWatch } from './deadlock.ts'
import type { Transfers } from './gpu/transfers.ts'
import type { SchedulerLimits } from './limits.ts'
import type { Offload } from './offload.ts'
import type { LatencyObserver } from './statistics.ts'

/** What all the queues and ensembles of one server share. */
export interface SchedulerContext {
  readonly clock: Clock
  readonly budget: Budget
  readonly deadlocks: DeadlockWatch
  /** For the tensors that the scheduler makes itself: a sequence's controls and first state. */
  readonly arena: Pick<Arena, 'write'>
  /** Without it, work of any size runs on the scheduler's thread. */
  readonly offload?: Offload | undefined
  /** Without it, every tensor is in host memory. */
  readonly transfers?: Transfers | undefined
  /** How long a stream's reader may take nothing before the stream is cancelled. */
  readonly stallUs: number
  readonly limits: SchedulerLimits
  /** For the models that ask for it. */
  readonly cache?: ResponseCache | undefined
  /** Asked once for each model version. */
  readonly observerFor?: (config: ModelConfig) => LatencyObserver | undefined
}
