// What a backend implements inside a Node host. Its `host.ts` exports the functions of a `HostBackend`.
import type { EncodedTensor, Failure, LogLevel } from '@consort/tensor'
import type { CallOptions } from '../protocol/messages.ts'
import type { ModelSpec, Opened } from '../protocol/operations.ts'
import type { ModelCalls } from './calls.ts'
import type { OpenRequest } from './requests.ts'
import type { StepRun } from './step-run.ts'

export interface HostBackend<Source = never> {
  /** On the main thread, for a model on shared threads. It must not block that thread. */
  load?(source: Source): Promise<Loaded>
  /** On the main thread: gives the memory that runs have left unused back to the system. */
  trim?(): Promise<void>
  /** On each thread that is to run the model. */
  open(source: Source, thread: ThreadContext): Instance | Promise<Instance>
}

/** What the threads of a host share of a model. */
export interface Loaded extends Opened {
  /** What each thread's `open` gets, as JSON. */
  readonly source: unknown
  /** Stops the run of the thread that has this `interruptHandle`. That run may be a later one than was meant. */
  interrupt?(handle: bigint): void
  /** No thread is running it. */
  close(): Promise<void>
}

export interface ThreadContext {
  log(level: LogLevel, message: string): void
  readonly calls: ModelCalls
  /** One word that the main thread reads for `interrupt`. It starts as 0, and passes on to a later thread. */
  readonly interruptHandle: BigUint64Array
}

/** In the order of the config, and in the form that the model sees: after `reshape`. */
export type Values = readonly (EncodedTensor | undefined)[]

export interface InstanceCall {
  /** They are views of the arena, which other steps read too: never to be changed, kept, or given as outputs. */
  readonly inputs: Values
  readonly outputs: readonly number[]
  readonly options: CallOptions | undefined
  readonly request: OpenRequest
}

export type Results = (Values | Failure)[]

/** Reads the outputs at once, and settles when there is room for more. A failure says that the stream has to end. */
export type Send = (outputs: Values, final: boolean) => Failure | undefined | Promise<Failure | undefined>

export interface Instance {
  start(spec: ModelSpec): Promise<void> | void
  /** Gives a result for each call and never throws. The outputs are read before anything else runs on the thread. */
  run(calls: readonly InstanceCall[], step: StepRun): Results | Promise<Results>
  /** In place of `run` if the model is decoupled. Gives what ended the stream early, and never throws. */
  stream?(call: InstanceCall, step: StepRun, send: Send): Promise<Failure | undefined>
  close?(): Promise<void> | void
}
