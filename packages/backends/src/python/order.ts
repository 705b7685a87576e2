import { isFailure, type CallContent, type Execution, type Outcome } from '@consort/scheduler'
import { releaseAll, type Failure } from '@consort/tensor'
import type { JobReport } from '../pool/runner.ts'

export interface Work extends Pick<Execution, 'windowOf' | 'open'> {
  readonly calls: readonly CallContent[]
}

/** Whom a job is run for: the pool, or a warm-up. */
export interface Order {
  readonly slot: number
  readonly work: Work
  /** Undefined if the model may not call others. */
  readonly execution: Execution | undefined
  onReport(report: JobReport): void
}

/** Drops every response. `done` gets the first error, once the job has been reported and all its streams have ended. */
export function warmupOrder(calls: readonly CallContent[], done: (failure: Failure | undefined) => void): Order {
  let firstFailure: Failure | undefined
  let unfinished = 1
  const drop = (outcome: Outcome | undefined): void => {
    if (outcome && isFailure(outcome)) firstFailure ??= outcome
    else if (outcome) releaseAll(outcome)
  }
  const finishOne = (outcome?: Outcome): void => {
    drop(outcome)
    if (--unfinished === 0) done(firstFailure)
  }
  const work: Work = {
    calls,
    windowOf: () => ({ items: 1, bytes: 0 }),
    open(_call, producer) {
      unfinished++
      const send = (outcome: Outcome, final: boolean): void => {
        if (final) return finishOne(outcome)
        drop(outcome)
        producer.credit()
      }
      return { send, close: finishOne, fail: finishOne }
    },
  }
  const onReport = ({ outcomes }: JobReport): void => {
    outcomes.forEach(drop)
    finishOne()
  }
  return { slot: -1, work, execution: undefined, onReport }
}
