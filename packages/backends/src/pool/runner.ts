// What a worker's thread or process does for the pool, and what it is given to do it with.
import type { FileSignature, ModelConfig } from '@consort/config'
import type { ConfigJson, Parameters, RequestOptions } from '@consort/protocol'
import type { Budget, Clock, ComputeTimes, Execution, Outcome } from '@consort/scheduler'
import type { Arena, EncodedTensor, Failure, Logger, Region, TensorRef } from '@consort/tensor'
import type { DeviceUsages } from '../devices/usage.ts'
import type { CustomMetrics } from '../python/custom-metrics.ts'

export interface Environment {
  readonly arena: Arena
  readonly region: Region
  readonly budget: Budget
  readonly clock: Clock
  readonly log: Logger
  readonly usages: DeviceUsages
  readonly customMetrics: CustomMetrics
  /**
   * Calls a model for the script that runs `execution`, and takes over the inputs. `answer` hears responses up to a
   * final one, or else one failure. A `credit` is to be called once, when the script has taken that response.
   */
  infer(
    execution: Execution,
    request: ScriptRequest,
    answer: (outcome: ScriptResponse | Failure, credit?: () => void) => void,
  ): { cancel(): void }
  /** Model control for a script. Gives whether the model is ready, if that was the question. */
  control(request: ControlRequest, script: Script): Promise<boolean>
}

export type ControlRequest = { readonly model: string } & (
  | { readonly action: 'load'; readonly config?: string | undefined; readonly files?: Record<string, Uint8Array> }
  | { readonly action: 'unload'; readonly dependents: boolean }
  /** -1 is the highest. */
  | { readonly action: 'ready'; readonly version: number }
)

/** The model whose code asks. */
export interface Script {
  readonly model: string
  readonly isLoading: boolean
}

export interface NamedRef extends TensorRef {
  readonly name: string
}

export interface ScriptRequest {
  readonly model: string
  /** -1 is the highest. */
  readonly version: number
  readonly options: RequestOptions
  readonly inputs: readonly NamedRef[]
  /** None means all. */
  readonly outputs: readonly string[]
  /** The script cannot tell which of its overlapping executions made it. */
  readonly isUnowned?: boolean
  /** Which request of its batch the script made it for, if it knows. */
  readonly member?: number | undefined
  /** The script takes any number of responses, so the model may be decoupled. */
  readonly streams?: boolean
}

export interface ScriptResponse {
  readonly version: number
  readonly parameters: Parameters | undefined
  /** The receiver takes over one reference to each. */
  readonly outputs: readonly NamedRef[]
  readonly final: boolean
  /** It carries nothing but the final flag. */
  readonly flagsOnly: boolean
  /** A decoupled model's error that does not end its stream. There are then no outputs. */
  readonly error: Failure | undefined
}

/** What opening a model tells of it. */
export interface Opened {
  /** Its tensors, as an ONNX file describes them. */
  readonly file?: FileSignature | undefined
  /** Its config, as its own code has completed it. */
  readonly amended?: ConfigJson | undefined
  /** Whether it blocks its runner while it waits, and so cannot overlap executions. */
  readonly isBlocking?: boolean
}

/** One row of warm-up data, sent `batchSize` times in each of `count` executions. */
export interface Warmup {
  readonly name: string
  readonly batchSize: number
  readonly count: number
  readonly inputs: readonly (EncodedTensor | undefined)[]
}

export interface Start {
  readonly config: ModelConfig
  readonly warmups: readonly Warmup[]
  /** How many jobs may run at once. */
  readonly concurrency: number
}

/** A model of a job. `id` is a number that the coordinator gives each model version. */
export interface JobStep {
  readonly id: number
  readonly config: ModelConfig
}

export interface JobReport {
  readonly slot: number
  /** One for each step that ran. Empty, as `outcomes` is, if the job was taken back. */
  readonly steps: readonly ComputeTimes[]
  /** Undefined for a call that is answered through an outlet. */
  readonly outcomes: readonly (Outcome | undefined)[]
  readonly parameters?: readonly (Parameters | undefined)[]
}

export interface RunnerListener {
  /** Comes once for each job, unless the runner ends first, and never from within a call to the runner about jobs. */
  onReport(report: JobReport): void
  /** The job's script is about to call a model. */
  onCall(slot: number): Execution
  /** Comes once, after the last report. */
  onExit(cause: string): void
}

/** One life of a thread or a process. It starts jobs in the order in which they were added. */
export interface Runner {
  /** The thread's id, or the process's. */
  readonly id: number
  open(model: number, source: unknown): Promise<Opened>
  start(model: number, start: Start): Promise<void>
  /** Takes a promise only if the model's own code has a say. */
  isReady(): boolean | Promise<boolean>
  close(model: number): Promise<void>

  /** `slot` names the job until it has been reported. Nothing is sent before `flush`. */
  add(slot: number, execution: Execution, steps: readonly JobStep[]): void
  flush(): void
  /**
   * Keeps the job's remaining steps from starting, and says how many have started. A runner that has to ask gives
   * undefined, and reports the job as taken back if it was in time. One that has ended always knows.
   */
  takeBack(slot: number): number | undefined
  /** Tells the model's code that one call of the job is no longer wanted. */
  cancel(slot: number, call: number): void
  /** Handles reports that have been sent, without waiting for the event loop, if it can. */
  receivePending(): void
  /** Ends it as soon as that is safe. `onExit` gets the `cause`. */
  stop(cause: string): Promise<void>
}

export interface RunnerKind {
  readonly backend: string
  /** Whether a job may go on to further steps. */
  readonly chains: boolean
  /** Whether `takeBack` works while the runner is busy. If not, a job sent ahead could miss another free instance. */
  readonly takesBackAtOnce: boolean
  /** How much work is worth waking it for at once. Less waits for the end of this turn of the event loop. */
  readonly wakeUs: number
  spawn(environment: Environment, listener: RunnerListener): Runner
}

/** What the requests of a runner that has ended fail with. */
export function deathOf({ name }: ModelConfig, cause: string): Failure {
  return { code: 'INTERNAL', message: `the worker that ran model '${name}' died: ${cause}` }
}
