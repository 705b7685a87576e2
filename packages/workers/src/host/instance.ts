// What a backend implements inside a Node host. Its `host.ts` exports the functions of a `HostBackend`.
import type { DataType, Failure, LogLevel, Shape } from '@consort/tensor'
import type { CopiedBytes } from '../gpu/operations.ts'
import type { CallOptions } from '../protocol/messages.ts'
import type { ModelSpec, Opened } from '../protocol/operations.ts'
import type { ModelCalls } from './calls.ts'
import type { Bytes } from './gpu-memory.ts'
import type { OpenRequest } from './requests.ts'
import type { StepRun } from './step-run.ts'

export interface HostBackend<Source = never> {
  /** On the main thread, for a model on shared threads or a pinned one. It must not block that thread. */
  load?(source: Source): Promise<Loaded>
  /** On the main thread: gives the memory that runs have left unused back to the system. */
  trim?(): Promise<void>
  /** On each thread that is to run the model. */
  open(source: Source, thread: ThreadContext): Instance<Bytes> | Promise<Instance<Bytes>>
  /** Further operations that a thread does once it has this module. */
  operations?(thread: ThreadContext): object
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
  /** Of the host's arena. */
  view(offset: number, byteLength: number): Buffer
  /** For metrics. It is sent with the thread's next result or reply. */
  noteCopies(gpu: number, copied: CopiedBytes): void
  /** Has the process replaced, and never settles. The running jobs are then treated as after a crash. */
  abort(cause: string): Promise<never>
  /** Calls back if the thread is retired while its process goes on. */
  onRetire(callback: () => void): void
}

export interface Value<B extends Bytes = Uint8Array> {
  readonly datatype: DataType
  readonly shape: Shape
  readonly bytes: B
}

/** In the order of the config, and in the form that the model sees: after `reshape`. */
export type Values<B extends Bytes = Uint8Array> = readonly (Value<B> | undefined)[]

/** Only an instance whose replica names a GPU gets bytes there, and may give any. */
export interface InstanceCall<B extends Bytes = Uint8Array> {
  /** They are views of an arena, which other steps read too: never to be changed, kept, or given as outputs. */
  readonly inputs: Values<B>
  readonly outputs: readonly number[]
  /** Those that are to stay on the GPU, in blocks of the step's. */
  readonly gpuOutputs: readonly number[]
  readonly options: CallOptions | undefined
  readonly request: OpenRequest
}

export type Results<B extends Bytes = Uint8Array> = (Values<B> | Failure)[]

/** Reads the outputs at once, and settles when there is room for more. A failure says that the stream has to end. */
export type Send = (outputs: Values, final: boolean) => Failure | undefined | Promise<Failure | undefined>

export interface Instance<B extends Bytes = Uint8Array> {
  start(spec: ModelSpec): Promise<void> | void
  /** Gives a result for each call and never throws. The outputs are read before anything else runs on the thread. */
  run(calls: readonly InstanceCall<B>[], step: StepRun): Results<B> | Promise<Results<B>>
  /** In place of `run` if the model is decoupled. Gives what ended the stream early, and never throws. */
  stream?(call: InstanceCall<B>, step: StepRun, send: Send): Promise<Failure | undefined>
  close?(): Promise<void> | void
}
