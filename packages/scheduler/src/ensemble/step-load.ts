import type { PlanStep } from '@consort/config'
import type { Tally } from '../response-statistics.ts'
import type { Run } from './run.ts'

/** What one step of an ensemble version has to do now, and how long its calls have waited. */
export interface StepLoad {
  readonly step: PlanStep
  /** For the step's permit, or in its model's queue. */
  waiting: number
  running: number
  /** Of the calls that have been answered. */
  readonly waits: Readonly<Tally>
}

/** Counted when asked, so that calls need keep no count. `waits` are by the step's number. */
export function stepLoads(steps: readonly PlanStep[], runs: Iterable<Run>, waits: readonly Tally[]): StepLoad[] {
  const loads = new Map(
    steps.map((step) => [step.number, { step, waiting: 0, running: 0, waits: waits[step.number]! }]),
  )
  for (const run of runs) {
    for (const call of run.calls()) loads.get(call.stepNumber)![call.isWaiting ? 'waiting' : 'running']++
  }
  return [...loads.values()]
}
