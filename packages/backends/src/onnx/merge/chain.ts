import { isFailure, type ComputeTimes } from '@consort/scheduler'
import { messageOf, type Failure, type Logger, type Shape } from '@consort/tensor'
import { Stopwatch, type Results, type Values } from '../../thread/instance.ts'
import { shareOut, type Chain, type Shaped } from '../../thread/merger.ts'
import { runStep, type Started } from '../../thread/step.ts'
import { buildMerged, type Step } from './build.ts'

/** By now the calls that merging would have saved have cost about as much as it takes to build a session. */
const RUNS_BEFORE_MERGING = 256
/** Inputs of any further shapes go step by step. */
const MOST_SHAPES = 64

/** A chain of ONNX steps on one worker. It runs merged only for input shapes on which both ways have agreed. */
export class OnnxChain implements Chain {
  readonly #steps: readonly Step[]
  readonly #outputs: readonly number[]
  readonly #log: Logger
  /** What each step's model has taken so far, in runs step by step. */
  readonly #spentUs: number[]
  #runs = 0
  #merged: Started | undefined
  #proved: (Shape | undefined)[][] = []
  #isClosed = false

  constructor(steps: readonly Step[], outputs: readonly number[], log: Logger) {
    this.#steps = steps
    this.#outputs = outputs
    this.#log = log
    this.#spentUs = steps.map(() => 0)
  }

  isMergedFor(inputs: Shaped): boolean {
    return this.#proved.some((shapes) => inputs.every((input, index) => sameNumbers(input?.shape, shapes[index])))
  }

  run(inputs: Values, stopwatch: Stopwatch): Values | Failure {
    // An ONNX session answers at once, never with a promise.
    return (runStep(this.#merged!, [{ inputs, outputs: this.#outputs, options: undefined }], stopwatch) as Results)[0]!
  }

  shareOut(times: ComputeTimes): ComputeTimes[] {
    return shareOut(times, this.#spentUs)
  }

  learn(inputs: Values, outputs: Values, times: readonly ComputeTimes[]): Promise<void> | undefined {
    if (this.#isClosed || this.#proved.length === MOST_SHAPES) return undefined
    times.forEach(({ inferUs }, at) => (this.#spentUs[at]! += inferUs))
    return ++this.#runs < RUNS_BEFORE_MERGING ? undefined : this.#prove(inputs, outputs)
  }

  close(): void {
    this.#isClosed = true
    this.#proved = []
    void this.#merged?.instance.close()
    this.#merged = undefined
  }

  async #prove(inputs: Values, expected: Values): Promise<void> {
    const models = this.#steps.map(({ config }) => config.name)
    try {
      this.#merged ??= await buildMerged(this.#steps)
      const outputs = this.run(inputs, new Stopwatch())
      if (isFailure(outputs)) throw new Error(outputs.message)
      if (!this.#outputs.every((index) => sameBits(outputs[index]!, expected[index]!))) {
        throw new Error('one session gave other results')
      }
      this.#proved.push(inputs.map((input) => input?.shape))
      if (this.#proved.length === 1) this.#log.debug({ models }, `merged ${models.join(', ')} into one session`)
    } catch (error) {
      this.close()
      this.#log.debug({ models }, `cannot merge ${models.join(', ')}: ${messageOf(error)}`)
    }
  }
}

type Numbers = readonly number[] | undefined

export function sameNumbers(a: Numbers, b: Numbers): boolean {
  return a && b ? a.length === b.length && a.every((number, at) => number === b[at]) : a === b
}

export function sameBits(a: NonNullable<Values[number]>, b: NonNullable<Values[number]>): boolean {
  return sameNumbers(a.shape, b.shape) && Buffer.compare(a.bytes, b.bytes) === 0
}
