/*
 * All that crosses between the coordinator and a worker thread.
 *
 * Piscina carries control calls and bundles of jobs to the thread. Reports come back on a port of their own, one for
 * each job as it ends, so that a finished job never waits for the rest of its bundle. Jobs and reports are flat arrays,
 * which cross several times faster than nested objects, and hold descriptors, never tensor bytes.
 *
 * For a thread that runs no users' code, bundles and reports go through a pair of rings in shared memory instead. An empty task
 * wakes it, and it lingers in that until it is idle or the next is announced. What a ring cannot carry goes the ordinary way.
 *
 * A job has a slot in the thread's `claims`, which counts the steps that may still start. The worker counts it down
 * before each step, and the coordinator takes back the rest by swapping in zero, so exactly one of them gets each step.
 *
 * A script's thread also listens on the port, for answers to its calls, cancellations and credits. The last two name a
 * job by its serial number, since its slot may have been reused by the time they arrive.
 */
import type { MessagePort } from 'node:worker_threads'
import type { FileSignature } from '@consort/config'
import type { RequestOptions } from '@consort/protocol'
import type { ComputeTimes, Window } from '@consort/scheduler'
import type { ArenaMemory, DataType, Failure, LogLevel, Shape, Store } from '@consort/tensor'
import type { ScriptRequest, ScriptResponse, Start } from './runner.ts'

export const JOB_SLOTS = 1024

export interface Attachment {
  readonly arena: ArenaMemory
  readonly owner: number
  readonly claims: Int32Array
  readonly port: MessagePort
  readonly shortcut: ShortcutMemory | undefined
}

export interface ShortcutMemory {
  readonly jobs: SharedArrayBuffer
  readonly reports: SharedArrayBuffer
  /** Counts the tasks after `attach`. */
  readonly tasksSent: Int32Array
}

/** Control calls. `model` is a number that the coordinator gives each model version. */
export interface Control<Source = unknown> {
  attach(attachment: Attachment): Promise<void>
  open(call: { model: number; source: Source }): Promise<FileSignature | undefined>
  start(call: { model: number } & Start): Promise<void>
  close(call: { model: number }): Promise<void>
}

export interface LogMessage {
  readonly kind: 'log'
  readonly level: LogLevel
  readonly fields: object
  readonly message: string
}

export const ARENA = { file: -1 }

/** A tensor in a store. Its data type is the one in the model's config. */
export interface Descriptor {
  readonly shape: Shape
  readonly block: { readonly store: Pick<Store, 'file'>; readonly offset: number; readonly byteLength: number }
}

export type Descriptors = readonly (Descriptor | undefined)[]

export interface JobMessage {
  readonly slot: number
  /** Counts the thread's jobs, from 1. */
  readonly serial: number
  readonly model: number
  readonly calls: readonly {
    readonly inputs: Descriptors
    readonly outputs: readonly number[]
    /** Left out for models that cannot read them. */
    readonly options: RequestOptions | undefined
  }[]
  /** One for each call if the model is decoupled, and otherwise none. */
  readonly windows: readonly Window[]
  /** False for a job of one step, and where the ensemble forbids it. */
  readonly mayMerge: boolean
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
  /** None if the calls were answered by items. */
  readonly outcomes: readonly (Descriptors | Failure)[]
}

/** A part of the stream that answers one call of a job. The last is final, and comes before the job's report. */
export interface Item {
  readonly slot: number
  readonly call: number
  /** Only a final item can be a failure, or nothing. */
  readonly outcome: Descriptors | Failure | undefined
  readonly final: boolean
}

export interface Cancel {
  readonly kind: 'cancel'
  readonly serial: number
  readonly call: number
}

/** For the oldest `count` uncredited items of a stream. */
export interface Credit {
  readonly kind: 'credit'
  readonly serial: number
  readonly call: number
  readonly count: number
}

export interface NamedDescriptor extends Descriptor {
  readonly name: string
  readonly datatype: DataType
}

/** A JavaScript model calls another. The thread numbers its calls. */
export interface ThreadCall {
  readonly kind: 'call'
  readonly call: number
  readonly slot: number
  readonly request: Omit<ScriptRequest, 'inputs'> & { readonly inputs: readonly NamedDescriptor[] }
}

export interface ThreadResponse extends Omit<ScriptResponse, 'outputs'> {
  readonly outputs: readonly NamedDescriptor[]
}

/** One of the coordinator's replies to a call. Its tensors stay valid until the thread says that it has read them. */
export interface Answer {
  readonly kind: 'answer'
  readonly call: number
  readonly outcome: ThreadResponse | Failure
}

export type ToThread = Answer | Cancel | Credit

/** An array is a report or an item. */
export type FromThread =
  unknown[] | LogMessage | ThreadCall | { readonly kind: 'read' | 'cancel'; readonly call: number }
