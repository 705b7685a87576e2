// What `GET /v2/consort/status` answers: all that the console shows live. Rates come from the difference of two answers.

/** The counts are totals, which start again when a model is loaded anew. */
export interface Activity {
  /** Calls that now wait for a permit or an instance. */
  readonly waiting: number
  readonly succeeded: number
  readonly failed: number
  /** Summed over the calls that succeeded: their waits, and their whole time with those waits. */
  readonly queue_us: number
  readonly total_us: number
}

/** Counts only this step's calls, though its model may have others. */
export interface StepStatus extends Activity {
  /** Its place in the config, from 1. */
  readonly number: number
  readonly running: number
}

export interface LoadedStatus extends Activity {
  /** `ensemble` for an ensemble. */
  readonly backend: string
  readonly decoupled: boolean
  readonly stateful: boolean
  /** Changes with each load, so that what was read of its config and graph can be read again. */
  readonly load_id: number
  /** Only an ensemble has them. */
  readonly steps?: readonly StepStatus[]
  /** Set while it, or a step of it, has lost workers or addresses. Its row's `reason` then says which. */
  readonly outage?: 'partial' | 'total' | undefined
  /** Only a remote model has them. */
  readonly addresses?: readonly AddressStatus[] | undefined
}

export interface AddressStatus {
  readonly url: string
  readonly running: number
  /** Why it is not ready, if it is not. */
  readonly problem?: string | undefined
}

/** A row of the repository's index. */
export interface ModelStatus {
  readonly name: string
  readonly version?: string
  readonly state?: 'READY' | 'UNAVAILABLE' | 'LOADING' | 'UNLOADING'
  /** `unloaded`, or why its last load failed. A READY row with a reason serves what it had before. */
  readonly reason?: string
  readonly loaded?: LoadedStatus
}

export interface WorkerStatus {
  /** Its process's id. A replacement has a new one. */
  readonly id: number
  /** Its place among the workers of that process, from 0. */
  readonly thread: number
  /** `cpu`, or `gpu:N`. */
  readonly device: string
  readonly backend: string
  /** The versions that it can run, as `name:version`. */
  readonly models: readonly string[]
  readonly state: 'starting' | 'idle' | 'busy' | 'dead'
  readonly restarts: number
}

export interface GpuStatus {
  /** `gpu:N`, as for its workers. */
  readonly device: string
  /** 0 until a tensor has stayed there. */
  readonly budget_bytes: number
  readonly used_bytes: number
  /** Both since the server started. */
  readonly uploaded_bytes: number
  readonly downloaded_bytes: number
}

export interface ServerStatus {
  readonly name: string
  readonly version: string
  /** Whether inner tensors and `explain` may be asked for. */
  readonly debug_tensors: boolean
  /** The port that it listens on for gRPC, unless that is off. */
  readonly grpc_port?: number
  /** On a clock that only goes forward. */
  readonly now_us: number
  readonly memory: { readonly budget_bytes: number; readonly used_bytes: number }
  /** Those that the server may use, if there are any. */
  readonly gpus?: readonly GpuStatus[]
  readonly models: readonly ModelStatus[]
  readonly workers: readonly WorkerStatus[]
}
