// What a backend implements inside a worker thread.
import { performance } from 'node:perf_hooks'
import type { FileSignature, ModelConfig } from '@consort/config'
import type { RequestOptions } from '@consort/protocol'
import type { ComputeTimes } from '@consort/scheduler'
import type { EncodedTensor, Failure, Logger } from '@consort/tensor'
import type { ModelCalls } from './calls.ts'
import type { OpenRequest } from './requests.ts'

/** In the order of the config, and in the form that the model sees: after `reshape`. */
export type Values = readonly (EncodedTensor | undefined)[]

export interface InstanceCall {
  /** They may be views of the arena, which other steps read too: never to be changed or kept. */
  readonly inputs: Values
  readonly outputs: readonly number[]
  readonly options: RequestOptions | undefined
  /** A script's calls always have one. */
  readonly request?: OpenRequest | undefined
}

export type Results = (Values | Failure)[]

/** Reads the outputs at once, and settles when there is room for more. A failure says that the stream has to end. */
export type Send = (outputs: Values, final: boolean) => Failure | undefined | Promise<Failure | undefined>

export interface Instance {
  /** What the model's file says of its tensors, if it says anything. */
  readonly file: FileSignature | undefined
  start(config: ModelConfig): Promise<void> | void
  /** Gives a result for each call and never throws. The outputs are read before anything else runs on the thread. */
  run(calls: readonly InstanceCall[], stopwatch: Stopwatch): Results | Promise<Results>
  /** In place of `run` if the model is decoupled. Gives what ended the stream early, and never throws. */
  stream?(call: InstanceCall, stopwatch: Stopwatch, send: Send): Promise<Failure | undefined>
  close(): Promise<void> | void
}

export type OpenInstance<Source> = (source: Source, log: Logger, calls: () => ModelCalls) => Promise<Instance>

/** Splits a step's time into what came before the model, the model, and what came after. */
export class Stopwatch {
  readonly #startMs = performance.now()
  #enterMs: number | undefined
  #leaveMs: number | undefined

  enterModel(): void {
    this.#enterMs ??= performance.now()
  }

  leaveModel(): void {
    this.#leaveMs = performance.now()
  }

  stop(): ComputeTimes {
    const endMs = performance.now()
    const enterMs = this.#enterMs ?? endMs
    const leaveMs = this.#leaveMs ?? endMs
    return {
      inputUs: (enterMs - this.#startMs) * 1000,
      inferUs: (leaveMs - enterMs) * 1000,
      outputUs: (endMs - leaveMs) * 1000,
    }
  }
}
