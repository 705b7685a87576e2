// The seam between the pool's policy, which does no I/O, and the processes and sockets under it.
import type { ModelConfig } from '@consort/config'
import type { Parameters } from '@consort/protocol'
import type { ComputeTimes, Execution, Outcome } from '@consort/scheduler'
import type { Failure } from '@consort/tensor'
import type { HostOperations, Requester, WorkerOperations } from '../protocol/operations.ts'

/** How to start a process that speaks the worker protocol. */
export interface Program {
  readonly command: string
  readonly args: readonly string[]
  readonly env: NodeJS.ProcessEnv
  /** A Node host has a thread for each worker, and those allocate in the arena. Any other process is one worker with leases. */
  readonly isNodeHost: boolean
  /** For a device's host: the GPU that it belongs to. */
  readonly gpu?: number | undefined
  /** For the lines that it logs or prints. */
  readonly logFields: object
  /** The backend's own operations, for one life of the process. */
  services?(): Services
}

export interface Services {
  /** By operation. */
  readonly handlers: object
  /** The process has ended. */
  end(): void
}

/** An execution, or what the pool runs for itself: a warm-up, or a call again after a crash. Those have no `call`. */
export interface Work
  extends Omit<Execution, 'deadlineUs' | 'call' | 'reschedule'>, Partial<Pick<Execution, 'call' | 'reschedule'>> {
  /** The execution that it runs a call of. */
  readonly origin?: Work | undefined
}

export interface JobStep {
  /** The number by which its worker knows the model. */
  readonly id: number
  readonly config: ModelConfig
  /** Whether the model is a user's code, which is told each request's options. */
  readonly runsCode: boolean
  /** Whether an output that breaks the config is passed on with a warning, in place of failing its request. */
  readonly isLenient: boolean
  /** Whether its outputs are held to no config here, since they are a whole batch's. */
  readonly isUnchecked?: boolean
  /** Whether the coordinator joins its calls into one for it. */
  readonly takesWholeBatches?: boolean
  /** The GPUs on which it can read its inputs. */
  readonly gpus: readonly number[]
  /** Set if its host moves all its inputs to this GPU, and makes its outputs there. A script does that by itself. */
  readonly runsOnGpu?: number | undefined
}

export interface JobResult {
  /** One for each step that ran, so none if the job was recalled. */
  readonly steps: readonly ComputeTimes[]
  /** Undefined for a call that is answered through an outlet. */
  readonly outcomes: readonly (Outcome | undefined)[]
  readonly parameters?: readonly (Parameters | undefined)[] | undefined
}

/** A job that a worker has been given. */
export interface JobHandle {
  /** How many of its steps the worker has begun. */
  readonly started: number
  /**
   * Keeps its other steps from starting, and gives `started`. If that is 0, its work is the caller's again at once.
   * `isAbandoned` also lets the host stop the step that is running.
   */
  recall(isAbandoned: boolean): number
  /** Tells the model's code that one call is no longer wanted. */
  cancel(call: number): void
}

/** The coordinator's end of one worker's socket. The worker starts jobs in the order in which they were added. */
export interface WorkerLink extends Requester<WorkerOperations> {
  /** Its id in the arena's tables. */
  readonly owner: number
  /** Resolves once it can take jobs, and rejects if its process ends first. */
  readonly opened: Promise<void>
  /** Nothing is sent before `flush`. `onResult` comes once, unless the process ends first, and never from within a call. */
  add(work: Work, steps: readonly JobStep[], onResult: (result: JobResult) => void): JobHandle
  flush(): void
  /** Ends an idle thread of a Node host. */
  retire(): void
}

/** One life of a process. */
export interface ProcessLink {
  readonly pid: number
  readonly hasEnded: boolean
  /** Only a Node host has a main thread to ask. */
  readonly control: Requester<HostOperations> | undefined
  /** `modules` are loaded ahead. */
  addWorker(modules: readonly string[]): WorkerLink
  /** Resolves once it has ended. */
  kill(cause: string): Promise<void>
  /** The same for one whose model has been closed, and that may still run its exit handlers. */
  stop(): Promise<void>
}

/** `onExit` comes once, after the last result, while each job's handle still tells what had started. */
export type Launch = (program: Program, onExit: (cause: string) => void) => ProcessLink

/** What the requests of a process that has ended fail with. */
export function deathOf({ name }: ModelConfig, cause: string): Failure {
  return { code: 'INTERNAL', message: `the worker that ran model '${name}' died: ${cause}` }
}
