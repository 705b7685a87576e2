import type { Budget } from './budget.ts'
import type { Clock } from './clock.ts'
import type { DeadlockWatch } from './deadlock.ts'

/** What all the queues and ensembles of one server share. */
export interface SchedulerContext {
  readonly clock: Clock
  readonly budget: Budget
  readonly deadlocks: DeadlockWatch
}
