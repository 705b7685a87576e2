import type { Dependent } from '../deadlock.ts'
import { List } from '../list.ts'
import type { Frame } from './frame.ts'
import { resolve } from './junction.ts'
import type { Run } from './run.ts'
import type { Stage } from './stage.ts'
import { StepCall } from './step-call.ts'

/** Starts the nodes of one stage's frames, and keeps the calls that have not ended. */
export class Launcher {
  readonly #run: Run
  readonly #stage: Stage
  /** By step, oldest first. */
  readonly #calls: List<StepCall>[] = []

  constructor(run: Run, stage: Stage) {
    this.#run = run
    this.#stage = stage
  }

  /** All that have their inputs, but for the steps behind a gate. */
  launchReady(frame: Frame): void {
    const run = this.#run
    for (let node; !frame.failure && !run.isOver && (node = frame.ready.shift()) !== undefined;) {
      const step = run.wiring.steps[node]
      if (!step) this.#resolve(frame, node)
      else if (!step.isProducer && step.stateful.length === 0) this.launch(frame, node)
    }
  }

  launch(frame: Frame, step: number): void {
    const run = this.#run
    if (run.isOver) return
    new StepCall(run, this.#stage, frame, run.wiring.steps[step]!, (this.#calls[step] ??= new List())).launch()
  }

  isCalling(step: number): boolean {
    return Boolean(this.#calls[step]?.size)
  }

  calls(): StepCall[] {
    return this.#calls.flatMap((calls) => [...calls])
  }

  /** The oldest call of each step stands for the rest: while that can end, the stream moves. */
  oldest(butStep?: number): Dependent[] {
    return this.#calls.flatMap(({ first }, step) => (first && step !== butStep ? first.value : []))
  }

  /** Youngest first, or each cancellation would let the next waiter start. */
  dropAll(): void {
    this.#calls.forEach((calls) => calls.size > 0 && [...calls].reverse().forEach((call) => call.drop()))
  }

  #resolve(frame: Frame, node: number): void {
    let isLate = false
    resolve(this.#stage.layout.junctions[node]!, frame, this.#run, (failure) => {
      if (failure?.code === 'UNAVAILABLE') return this.#run.fail(failure)
      if (failure) this.#stage.onFailed(frame, failure)
      else this.#stage.onGrown(frame)
      if (!isLate) return
      this.launchReady(frame)
      this.#run.advance()
    })
    isLate = true
  }
}
