import { totalmem } from 'node:os'
import { SCHEDULER_LIMITS, type SchedulerLimits } from '@consort/scheduler'
import { invalidArgument, type Logger } from '@consort/tensor'

/** An ONNX model has two instances on the CPU unless its config says otherwise. */
export const FEWEST_CPU_WORKERS = 2
export const DEFAULT_MAX_BATCH_SIZE = 4
export const DEFAULT_LOAD_TIMEOUT_MS = 3_600_000
export const SMALLEST_BUDGET_BYTES = 2 ** 20

export interface ConsortOptions {
  /** The folder, or folders, with a subfolder for each model. */
  readonly modelRepository: string | readonly string[]
  /** `none`, the default, loads every model once. `poll` follows the files, and `explicit` the load and unload calls. */
  readonly modelControlMode?: 'none' | 'poll' | 'explicit'
  /** The models to start with in `explicit` mode. `*` alone is all of them. */
  readonly loadModels?: readonly string[]
  /** The time between polls, by default 15 s. With 0 there are none. */
  readonly repositoryPollMs?: number
  /** Polls so often that a saved file is loaded at once. */
  readonly watch?: boolean
  /** Prefers a model's `configs/NAME.pbtxt` to its `config.pbtxt`. */
  readonly modelConfigName?: string
  /** How many models load at once. By default 4, not counting loads after the start that have taken over 10 s. */
  readonly modelLoadThreadCount?: number
  /** How many more times a model that fails to load is tried. By default 0. */
  readonly modelLoadRetryCount?: number
  /** How long a model may take to load, with its further tries. By default an hour, and with 0 for ever. */
  readonly modelLoadTimeoutMs?: number
  /** With false, the models that load are served even if others fail. */
  readonly exitOnError?: boolean
  /** The bound on all tensor memory, in bytes. By default a quarter of the machine's or container's memory. */
  readonly memoryBudget?: number
  /** Bytes for the answers of models that enable `response_cache`, beside the budget. By default there is no cache. */
  readonly responseCacheSize?: number
  /** How long a stream's reader may take nothing before the stream is cancelled. By default 30 s. */
  readonly stallTimeoutMs?: number
  /** How long a model's queue may keep growing before what it cannot serve is refused. By default, or with 0, for ever. */
  readonly overloadMs?: number
  /** How deep the calls of scripts to models may nest. By default 256. */
  readonly maxCallDepth?: number
  /** Into how many calls a step may be cut, with the steps around it. By default 1,048,576. */
  readonly maxFanOut?: number
  /** How many sequences may wait for a slot of one model. By default 1,024. */
  readonly maxSequenceBacklog?: number
  /** Limits the models to these GPUs. */
  readonly gpus?: readonly number[]
  /** The bytes of each GPU that hold tensors between steps. By default an eighth of what is free. 0 keeps all on the host. */
  readonly gpuMemoryBudget?: number
  /** Refuses KIND_GPU with no GPU, and an ONNX model that lacks only CUDA, in place of running them on the CPU. */
  readonly strictDevices?: boolean
  /** How many threads the ONNX models of a device share. By default one for each core, and never fewer than two. */
  readonly cpuWorkers?: number
  /** With false, the steps of an ensemble never run as a chain on one thread. */
  readonly mergeSteps?: boolean
  /** The interpreter, or virtual environment, for Python models. By default `python3` from the PATH. */
  readonly python?: string
  /** A folder in which each `NAME/model.py` serves the models whose backend is NAME. */
  readonly backendDirectory?: string
  /** With false, configs are not completed from ONNX files. */
  readonly autoCompleteConfig?: boolean
  /** The `max_batch_size` that auto-completion gives a model that can batch. By default 4. */
  readonly defaultMaxBatchSize?: number
  /** Lets any caller ask for an ensemble's inner tensors, and for `explain`. Off by default, since they may be private. */
  readonly debugTensors?: boolean
  /** By default, nothing is logged. */
  readonly log?: Logger
}

export function checkOptions(options: ConsortOptions): void {
  const repositories = [options?.modelRepository].flat()
  if (repositories.length === 0 || !repositories.every((path) => typeof path === 'string' && path !== '')) {
    throw invalidArgument('modelRepository must be the path of a folder, or a list of them')
  }
  const atLeast = (name: string, value: unknown, least: number): void => {
    if (value === undefined || (Number.isSafeInteger(value) && (value as number) >= least)) return
    throw invalidArgument(`${name} must be a whole number of at least ${least}, not ${String(value)}`)
  }
  checkControl(options)
  atLeast('repositoryPollMs', options.repositoryPollMs, 0)
  atLeast('modelLoadThreadCount', options.modelLoadThreadCount, 1)
  atLeast('modelLoadRetryCount', options.modelLoadRetryCount, 0)
  atLeast('modelLoadTimeoutMs', options.modelLoadTimeoutMs, 0)
  atLeast('memoryBudget', options.memoryBudget, SMALLEST_BUDGET_BYTES)
  if (options.gpuMemoryBudget !== 0)
    atLeast('gpuMemoryBudget, unless it is 0,', options.gpuMemoryBudget, SMALLEST_BUDGET_BYTES)
  atLeast('responseCacheSize', options.responseCacheSize, 0)
  atLeast('stallTimeoutMs', options.stallTimeoutMs, 1)
  atLeast('overloadMs', options.overloadMs, 0)
  atLeast('maxCallDepth', options.maxCallDepth, 1)
  atLeast('maxFanOut', options.maxFanOut, 1)
  atLeast('maxSequenceBacklog', options.maxSequenceBacklog, 1)
  atLeast('cpuWorkers', options.cpuWorkers, FEWEST_CPU_WORKERS)
  atLeast('defaultMaxBatchSize', options.defaultMaxBatchSize, 0)
  if (options.gpus !== undefined && !Array.isArray(options.gpus)) throw invalidArgument('gpus must be a list of ids')
  for (const id of options.gpus ?? []) atLeast('each of gpus', id, 0)
}

function checkControl({ modelControlMode: mode, loadModels = [], watch, modelConfigName }: ConsortOptions): void {
  if (mode !== undefined && !['none', 'poll', 'explicit'].includes(mode)) {
    throw invalidArgument(`modelControlMode must be none, poll or explicit, not ${mode}`)
  }
  if (watch && mode && mode !== 'poll') throw invalidArgument(`--watch polls, so the control mode cannot be ${mode}`)
  if (!Array.isArray(loadModels) || loadModels.some((name) => typeof name !== 'string')) {
    throw invalidArgument('loadModels must be a list of names')
  }
  if (loadModels.length > 0 && mode !== 'explicit')
    throw invalidArgument('--load-model needs --model-control-mode=explicit')
  if (loadModels.length > 1 && loadModels.includes('*'))
    throw invalidArgument('--load-model=* must be the only --load-model')
  if (modelConfigName !== undefined && !/^[^/\\]+$/.test(modelConfigName)) {
    throw invalidArgument(`--model-config-name must be the NAME of a configs/NAME.pbtxt, not '${modelConfigName}'`)
  }
}

export function schedulerLimits({
  maxCallDepth = SCHEDULER_LIMITS.maxCallDepth,
  maxFanOut = SCHEDULER_LIMITS.maxFanOut,
  maxSequenceBacklog = SCHEDULER_LIMITS.maxSequenceBacklog,
}: ConsortOptions): SchedulerLimits {
  return { maxCallDepth, maxFanOut, maxSequenceBacklog }
}

export function defaultBudgetBytes(): number {
  return Math.floor(Math.min(totalmem(), process.constrainedMemory() || Infinity) / 4)
}
