// What a backend implements if it can run a whole chain of steps as one.
import type { ComputeTimes } from '@consort/scheduler'
import type { Failure, Logger, Shape } from '@consort/tensor'
import type { JobMessage } from '../pool/messages.ts'
import type { Stopwatch, Values } from './instance.ts'
import type { Started } from './step.ts'

export type Shaped = readonly ({ readonly shape: Shape } | undefined)[]

export interface Chain {
  /** Whether `run` gives what the steps would, for any inputs of these shapes. */
  isMergedFor(inputs: Shaped): boolean
  /** A failure names no step, so it is never passed on. */
  run(inputs: Values, stopwatch: Stopwatch): Values | Failure
  /** Estimates each step's part in a merged run. */
  shareOut(times: ComputeTimes): ComputeTimes[]
  /** Hears of each good run step by step, and never throws. `inputs` must stay valid until it has ended. */
  learn(inputs: Values, outputs: Values, times: readonly ComputeTimes[]): Promise<void> | undefined
}

export interface Merger {
  /** For a job of more than one step. */
  chainOf(job: JobMessage): Chain
  /** Frees all that was made from a model. */
  forget(model: number): void
}

export type MergerClass = new (models: ReadonlyMap<number, Started>, log: Logger) => Merger

/** Parts a merged run's times among its steps, by what each `costs` alone. */
export function shareOut({ inputUs, inferUs, outputUs }: ComputeTimes, costs: readonly number[]): ComputeTimes[] {
  const total = costs.reduce((sum, cost) => sum + cost)
  return costs.map((cost, at) => ({
    inputUs: at === 0 ? inputUs : 0,
    inferUs: (inferUs * cost) / total,
    outputUs: at === costs.length - 1 ? outputUs : 0,
    isEstimate: true,
  }))
}
