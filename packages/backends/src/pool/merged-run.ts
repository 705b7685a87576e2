import { isFailure, type ComputeTimes, type Execution, type Outcome } from '@consort/scheduler'

/** How a merged run ends: with the last step's outputs and the time of the whole, or with nothing. */
type OnEnd = (result?: { readonly outcome: Outcome; readonly times: ComputeTimes }) => void

/** An execution and its onward steps as a merged session sees them: one call to one model. */
export class MergedRun implements Execution {
  readonly calls: Execution['calls']
  readonly onward = []
  turnUs: number
  readonly #execution: Execution
  readonly #onEnd: OnEnd

  constructor(execution: Execution, outputs: readonly number[], onEnd: OnEnd) {
    const { options, inputs, isFromScript } = execution.calls[0]!
    this.calls = [{ options, inputs, outputs, isFromScript }]
    this.turnUs = execution.turnUs
    this.#execution = execution
    this.#onEnd = onEnd
  }

  get abandoned(): boolean {
    return this.#execution.abandoned
  }

  deadlineUs(call: number): number {
    return this.#execution.deadlineUs(call)
  }

  /** A failure, be it the worker's death, names no step and so is never passed on. */
  finish([outcome]: readonly (Outcome | undefined)[], [times]: readonly ComputeTimes[]): void {
    this.#onEnd(isFailure(outcome!) ? undefined : { outcome: outcome!, times: times! })
  }

  giveBack(): void {
    this.#onEnd()
  }

  readonly windowOf = notForOnnx
  readonly open = notForOnnx
  readonly call = notForOnnx
}

function notForOnnx(): never {
  throw new Error('an ONNX model neither streams nor calls another')
}
