// The types that authors of JavaScript models write against.
import type { ConfigJson, InferOptions, InferResult, Parameters, Sequence } from '@consort/protocol'
import type { DataType, LogLevel, Tensor, TensorLike } from '@consort/tensor'
import type { Device } from '../devices/device.ts'

/** Maps each input's name to its data type. Mark an optional input with `?`. */
export type InputTypes = Partial<Record<string, DataType>>

export interface ModelRequest<Inputs extends InputTypes = InputTypes> {
  /** Private copies, with the batch axis first if the model batches. */
  readonly inputs: { [Name in keyof Inputs]: Tensor<NonNullable<Inputs[Name]>> }
  /** Any other output is dropped, so it need not be computed. */
  readonly requestedOutputs: readonly string[]
  /** Empty if the client gave none. */
  readonly id: string
  readonly parameters: Parameters
  /** Undefined unless the request is part of a sequence. */
  readonly sequence: Sequence | undefined
  /** Aborts when the request is cancelled. */
  readonly signal: AbortSignal
}

/** An output may be left out. Its data type is the one in the config. */
export type ModelOutputs = Partial<Record<string, TensorLike>>

/** What a decoupled model's `execute` gives. Each item is a response, and so is what a generator returns. */
// eslint-disable-next-line @typescript-eslint/no-invalid-void-type -- it is what a generator with no `return` gives
export type ModelStream = AsyncIterable<ModelOutputs, ModelOutputs | void> | Iterable<ModelOutputs, ModelOutputs | void>

export interface ModelContext {
  readonly name: string
  readonly version: number
  /** The folder of this version. */
  readonly directory: string
  /** The final config, in Triton's JSON form. */
  readonly config: ConfigJson
  /** The config's `parameters`. */
  readonly parameters: Readonly<Record<string, string>>
  readonly instanceName: string
  readonly device: Device
  /**
   * Calls a model or an ensemble through its queue, from within an execution, whose cancellation, priority and timeout
   * the call inherits. Rejects with an error that has a `code`.
   */
  infer(
    model: string,
    inputs: Readonly<Record<string, TensorLike>>,
    options?: Omit<InferOptions, 'classification'>,
  ): Promise<InferResult>
  /**
   * The same for a model that may give any number of responses. It pauses while they are not taken. Leaving the loop
   * cancels the call, and so does the end of the execution.
   */
  stream(
    model: string,
    inputs: Readonly<Record<string, TensorLike>>,
    options?: Omit<InferOptions, 'classification'>,
  ): AsyncIterableIterator<InferResult>
  /** Writes to the server's log, as `console` does. */
  readonly log: Readonly<Record<LogLevel, (message: string) => void>>
}

/**
 * What `model.js`, `model.mjs` or `model.ts` exports, by name or as one default object. Each instance has a process to
 * itself, and gets one call at a time unless `max_concurrent_executions` allows more. To choose
 * the status that the client gets, throw an error with one of Consort's codes as its `code`.
 */
export interface JavaScriptModel<Inputs extends InputTypes = InputTypes> {
  initialize?(context: ModelContext): void | Promise<void>
  /** A model needs this or `executeBatch`. */
  execute?(request: ModelRequest<Inputs>, context: ModelContext): ModelOutputs | Promise<ModelOutputs>
  /** Gets all that the dynamic batcher put together, and gives outputs or an Error for each request, in order. */
  executeBatch?(
    requests: ModelRequest<Inputs>[],
    context: ModelContext,
  ): (ModelOutputs | Error)[] | Promise<(ModelOutputs | Error)[]>
  finalize?(): void | Promise<void>
}

/** The same for a model whose config says `model_transaction_policy { decoupled: true }`. */
export interface DecoupledModel<Inputs extends InputTypes = InputTypes> extends Pick<
  JavaScriptModel,
  'initialize' | 'finalize'
> {
  /** Most often an async generator, which is paused at its `yield` while its responses wait to be read. */
  execute(request: ModelRequest<Inputs>, context: ModelContext): ModelStream | Promise<ModelStream>
}
