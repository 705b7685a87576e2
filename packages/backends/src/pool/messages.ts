/*
 * All that crosses between the coordinator and a worker thread.
 *
 * Piscina carries control calls and bundles of jobs to the thread. Reports come back on a port of their own, one for
 * each job as it ends, so that a finished job never waits for the rest of its bundle. Jobs and reports are flat arrays,
 * which cross several times faster than nested objects, and hold descriptors, never tensor bytes.
 *
 * A job has a slot in the thread's `claims`, which counts the steps that may still start. The worker counts it down
 * before each step, and the coordinator takes back the rest by swapping in zero, so exactly one of them gets each step.
 */
import type { MessagePort } from 'node:worker_threads'
import type { FileSignature, ModelConfig } from '@consort/config'
import type { RequestOptions } from '@consort/protocol'
import type { ComputeTimes } from '@consort/scheduler'
import type { ArenaMemory, EncodedTensor, Failure, LogLevel, Shape } from '@consort/tensor'

export const JOB_SLOTS = 64

export interface Attachment {
  readonly arena: ArenaMemory
  readonly owner: number
  readonly claims: Int32Array
  readonly port: MessagePort
}

/** One row of warm-up data, sent `batchSize` times in each of `count` executions. */
export interface Warmup {
  readonly name: string
  readonly batchSize: number
  readonly count: number
  readonly inputs: readonly (EncodedTensor | undefined)[]
}

/** Control calls. `model` is a number that the coordinator gives each model version. */
export interface Control<Source = unknown> {
  attach(attachment: Attachment): Promise<void>
  open(call: { model: number; source: Source }): Promise<FileSignature | undefined>
  start(call: { model: number; config: ModelConfig; warmups: readonly Warmup[] }): Promise<void>
  close(call: { model: number }): Promise<void>
}

export interface LogMessage {
  readonly level: LogLevel
  readonly fields: object
  readonly message: string
}

/** A tensor in the arena. Its data type is the one in the model's config. */
export interface Descriptor {
  readonly shape: Shape
  readonly block: { readonly offset: number; readonly byteLength: number }
}

export type Descriptors = readonly (Descriptor | undefined)[]

export interface JobMessage {
  readonly slot: number
  readonly model: number
  readonly calls: readonly {
    readonly inputs: Descriptors
    readonly outputs: readonly number[]
    /** Left out for models that cannot read them. */
    readonly options: RequestOptions | undefined
  }[]
  readonly onward: readonly {
    readonly model: number
    readonly sources: readonly number[]
    readonly outputs: readonly number[]
  }[]
}

export interface Report {
  readonly slot: number
  /** One for each step that ran. Empty, as `outcomes` is, if the job was taken back. */
  readonly steps: readonly ComputeTimes[]
  readonly outcomes: readonly (Descriptors | Failure)[]
}
