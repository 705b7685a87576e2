import type { PlanStep } from '@consort/config'
import type { Run } from './run.ts'

/** What has become of one step's calls. Its model's statistics cannot tell, since others may call it too. */
export class StepTally {
  answered = 0
  failed = 0
  /** Summed over the answered calls: their waits, and their whole time with those waits. */
  waitUs = 0
  totalUs = 0

  add(waitUs: number, busyUs: number): void {
    this.answered++
    this.waitUs += waitUs
    this.totalUs += waitUs + busyUs
  }
}

/** What one step of an ensemble version has to do now, and what it has done. */
export interface StepLoad {
  readonly step: PlanStep
  /** For the step's permit, or in its model's queue. */
  waiting: number
  running: number
  readonly tally: Readonly<StepTally>
}

/** Counted when asked, so that calls need keep no count. `tallies` are by the step's number. */
export function stepLoads(steps: readonly PlanStep[], runs: Iterable<Run>, tallies: readonly StepTally[]): StepLoad[] {
  const loads = new Map(
    steps.map((step) => [step.number, { step, waiting: 0, running: 0, tally: tallies[step.number]! }]),
  )
  for (const run of runs) {
    for (const call of run.calls()) loads.get(call.stepNumber)![call.isWaiting ? 'waiting' : 'running']++
  }
  return [...loads.values()]
}
