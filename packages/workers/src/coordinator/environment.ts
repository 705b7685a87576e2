// What the runtime gives the workers' layer.
import type { Parameters, RequestOptions } from '@consort/protocol'
import type { Budget, Clock, CopyContext, Execution } from '@consort/scheduler'
import type { Failure, Logger, TensorRef } from '@consort/tensor'
import type { ArenaFile } from '../arena-file.ts'
import type { GpuArenas } from '../gpu/arenas.ts'

export interface Environment {
  readonly file: ArenaFile
  /** Undefined on a machine with no GPU. */
  readonly gpus?: GpuArenas | undefined
  readonly scheduler: CopyContext
  readonly budget: Budget
  readonly clock: Clock
  readonly log: Logger
  /**
   * Calls a model for the script that runs `execution`, if any, and takes over the inputs. `answer` hears responses up to
   * a final one, or else one failure. A `credit` is to be called once, when the script has taken that response.
   */
  infer(
    execution: Pick<Execution, 'call'> | undefined,
    request: ScriptRequest,
    answer: (outcome: ScriptResponse | Failure, credit?: () => void) => void,
  ): { cancel(): void }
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
  readonly isUnowned: boolean
  /** Which request of its batch the script made it for, if it knows. */
  readonly member: number | undefined
  /** The script takes any number of responses, so the model may be decoupled. */
  readonly streams: boolean
  /** The script takes outputs on any GPU. */
  readonly keepsOnGpu: boolean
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
