// What a REQUEST can ask for, with its arguments and its value. All of it crosses as JSON.
import type { BatchInput, FileSignature, ModelConfig, Signature, Trim } from '@consort/config'
import type { ConfigJson } from '@consort/protocol'
import type { LogLevel } from '@consort/tensor'

/** What opening a model tells of it. */
export interface Opened {
  /** Its tensors, as its file describes them. */
  readonly file?: FileSignature | undefined
  /** Its config, as its own code has completed it. */
  readonly amended?: ConfigJson | undefined
  /** Whether it blocks its worker while it waits, and so cannot overlap executions. */
  readonly isBlocking?: boolean
  /** Whether its own code has a say in its readiness. */
  readonly reportsReadiness?: boolean
}

/** What a worker knows of a model's config. */
export interface ModelSpec extends Signature {
  /** For each input, how the requests of a batch are put together. `padding` is the bytes of one element. */
  readonly joins: readonly { readonly isRagged: boolean; readonly padding?: readonly number[] | undefined }[]
  /** For each output, how a batch is taken apart. With neither field it is parted by rows. */
  readonly splits: readonly { readonly scatteredBy?: number | undefined; readonly trims: readonly Trim[] }[]
  readonly batchInputs: readonly BatchInput[]
  readonly isIterative: boolean
  readonly json: ConfigJson
}

export function specOf(config: ModelConfig): ModelSpec {
  const { name, maxBatchSize, inputs, outputs, decoupled, ragged, padding, json } = config
  const joins = inputs.map((_, index) => {
    const element = padding?.elements[index]
    return { isRagged: ragged?.inputs[index] ?? false, padding: element && [...element] }
  })
  const splits = outputs.map((_, at) => ({ scatteredBy: ragged?.scatteredBy[at], trims: padding?.trims[at] ?? [] }))
  const batchInputs = ragged?.batchInputs ?? []
  const isIterative = config.sequence?.isIterative ?? false
  return { name, maxBatchSize, inputs, outputs, decoupled, joins, splits, batchInputs, isIterative, json }
}

/** To a worker. It does them in order with its jobs, but for `ready`. The coordinator numbers the models. */
export interface WorkerOperations {
  /** Comes first. `modules` are those that its models will need. */
  hello(args: { claimsOffset: number; modules: readonly string[] }): void
  /** `module` is the URL of the backend's code in a Node host, and `source` is whatever that takes. */
  open(args: { model: number; module: string; source: unknown }): Opened
  /** From now on it runs up to `concurrency` jobs at once. */
  start(args: { model: number; spec: ModelSpec; concurrency: number }): void
  ready(args: object): boolean
  close(args: { model: number }): void
  /** A GPU's arena that it has opened has been lost. */
  dropMemory(args: { memory: number }): void
}

/** To the main thread of a Node host. A thread is known by its id in the arena's tables. */
export interface HostOperations {
  /** The thread's socket has been sent ahead. */
  addThread(args: { owner: number; budgetBytes: number }): void
  /** Loads what the threads of the host share of a model. They open it with the `source` that this gives. */
  load(args: { model: number; module: string; source: unknown }): Opened & { source: unknown }
  unload(args: { model: number }): void
  /** Stops the thread's run, if its job has been abandoned. */
  interrupt(args: { model: number; owner: number }): void
  /** Gives idle memory back to the system. */
  trim(args: object): void
}

/** From a worker, or a host's main thread. A backend may add its own. */
export interface CoordinatorOperations {
  log(args: { level: LogLevel; message: string }): void
  /** Gives up the job's lease, even if no other can be had, for one of at least this size. */
  lease(args: { job: number; byteLength: number }): [offset: number, byteLength: number]
  /** Does nothing. Its reply wakes a thread that is reading. */
  ping(args: object): void
  /** Says why the process is about to end. */
  fatal(args: { cause: string }): void
}

export type Arguments<Operation> = Operation extends (args: infer Args) => unknown ? Args : never
export type Value<Operation> = Operation extends (args: never) => infer Result ? Result : never

/** The handlers of a set of operations. */
export type Handlers<Operations> = {
  [Name in keyof Operations]: (
    args: Arguments<Operations[Name]>,
  ) => Value<Operations[Name]> | Promise<Value<Operations[Name]>>
}

/** The sending end of a set of operations. */
export interface Requester<Operations> {
  /** Rejects if the other end throws, or is gone. */
  request<Name extends keyof Operations>(
    name: Name,
    args: Arguments<Operations[Name]>,
  ): Promise<Value<Operations[Name]>>
  /** Wants no reply. If the other end throws, its process ends. */
  notify<Name extends keyof Operations>(name: Name, args: Arguments<Operations[Name]>): void
}
