// What a front sees of the runtime.
import type { ModelConfig } from '@consort/config'
import type {
  Graph,
  InferRequest,
  InferResponse,
  LoadedStatus,
  MetricFamily,
  ModelMetadata,
  ModelStatistics,
  WorkerStatus,
} from '@consort/protocol'
import type { Failure } from '@consort/tensor'
import type { GpuRegions } from '@consort/workers'
import type { Codecs } from './codec/codecs.ts'
import type { Redact } from './redact.ts'
import type { TraceControl } from './tracing/settings.ts'

/** By lower-case name. They may name the request's parent in a trace. */
export type RequestHeaders = Readonly<Record<string, string | string[] | undefined>>

/** One loaded version of a model. */
export interface ServedModel {
  readonly config: ModelConfig
  readonly version: number
  /** False while it, or a step of it, has no live instance or says that it is not ready. */
  isReady(): Promise<boolean>
  metadata(): ModelMetadata
  status(): LoadedStatus
  /** Only an ensemble has one. */
  graph(): Graph | undefined
  /** Refuses a request of that size before it is read, if the model is overloaded or has its share of memory. */
  shed(byteLength?: number): Failure | undefined
  /**
   * Checks the request, copies its inputs and starts it. It never throws: a refusal goes to the listener, perhaps
   * before this returns, as may the answer of an ensemble that skips all its steps. The request's bytes are not read
   * afterwards, but for those of a `gpuSource`.
   */
  infer(request: InferRequest, listener: InferListener, headers?: RequestHeaders): Cancellable
}

/**
 * Hears responses until a final one, or else one failure. A model that is not decoupled gives one response. A decoupled
 * one pauses while a bounded number are unreleased, and is cancelled if none is released within the stall limit.
 */
export interface InferListener {
  /** It applies the stall limit itself, since it can see a reader move within one large response. */
  readonly timesItsReader?: boolean
  /** It stops reading from a client that has many requests open, so none of them is shed. */
  readonly pacesItsClient?: boolean
  /**
   * It carries on a client's request that has been let in, so neither overload nor a shutdown turns it away. It must be
   * sent while an earlier part of that request is open.
   */
  readonly isFollowUp?: boolean
  /** The outputs are views of shared memory. They stay valid, and count against the budget, until `release`. */
  onResponse(response: HeldResponse, final: boolean): void
  /** `wasTurnedAway` only if no model has run for it, so that it can do no harm to send it again. */
  onFailure(failure: Failure, wasTurnedAway?: boolean): void
}

export interface HeldResponse extends InferResponse {
  /** It carries nothing but the final flag. */
  readonly flagsOnly: boolean
  /** It is no response of the model's, and only brings the parameter `explain` after the last of a stream. */
  readonly explainsOnly?: boolean
  /** A decoupled model's error that does not end its stream. There are then no outputs. */
  readonly error: Failure | undefined
  /** To be called exactly once, when there is room for the next. Listeners may hear more from within it. */
  release(): void
  /** Frees the outputs that have a `block` ahead of `release`, which a slow reader can put off. */
  releaseBlocks?(): void
}

export interface Cancellable {
  /** Drops queued work, and fails the request with CANCELLED. Harmless once the request has ended. */
  cancel(): void
}

/** How a front accounts for the bytes that it holds outside the arena. */
export interface MemoryAccount {
  /** The whole budget. */
  readonly limitBytes: number
  /** For bytes of a request that is still arriving. Counts them, or counts nothing and says why there is no room. */
  admit(byteLength: number): Failure | undefined
  /** Says why not even the whole budget has room for so many more. */
  overflow(byteLength: number): Failure | undefined
  /** For bytes that cannot be refused, such as a response that waits for its reader. */
  charge(byteLength: number): void
  /** Takes back what `admit` or `charge` counted. */
  refund(byteLength: number): void
}

export interface MemoryStatus {
  readonly budget_bytes: number
  /** All that counts against the budget: the arena, bodies in transit and a fixed cost for each request. */
  readonly used_bytes: number
  readonly arena_bytes: number
  readonly arena_blocks: number
  /** Admitted and not yet ended. */
  readonly requests: number
  /** Each GPU that the server may use. */
  readonly gpus: readonly GpuMemoryStatus[]
}

export interface GpuMemoryStatus {
  readonly gpu: number
  /** 0 until a tensor has stayed there. */
  readonly budget_bytes: number
  readonly used_bytes: number
  readonly blocks: number
  /** Since the server started. */
  readonly uploaded_bytes: number
  readonly downloaded_bytes: number
}

/** One version of a model, or only the name of one that has never been loaded. */
export interface IndexRow {
  readonly name: string
  readonly version?: string
  readonly state?: 'READY' | 'UNAVAILABLE' | 'LOADING' | 'UNLOADING'
  /** `unloaded`, or why its last load failed. A READY row with a reason serves what it had before. */
  readonly reason?: string
}

export interface LoadOptions {
  /** JSON that takes the place of the model's config file. */
  readonly config?: string | undefined
  /** By path, such as `1/model.onnx`. They take the place of the model's folder, and need `config`. */
  readonly files?: Readonly<Record<string, Uint8Array>> | undefined
}

export interface LoadCall extends LoadOptions {
  /** Rejects with UNSUPPORTED if the config or the files would have the server run or call anything new. */
  readonly refusesCode?: boolean | undefined
}

/** Loading and unloading reject with UNAVAILABLE unless the mode is `explicit`. */
export interface ModelControl {
  index(onlyReady?: boolean): Promise<IndexRow[]>
  /** Whether a repository has the model, or it has been loaded. */
  knows(name: string): Promise<boolean>
  /** Resolves once it serves, an ensemble's steps too. If it fails, what was loaded before goes on serving. */
  load(name: string, options?: LoadCall): Promise<void>
  /** Does not wait for running requests. With `dependents`, the steps that only it needs go as well. */
  unload(name: string, dependents?: boolean): Promise<void>
}

export interface InferenceService {
  readonly control: ModelControl
  /** False once it has begun to close. */
  readonly live: boolean
  /** It serves as usual, but is about to close, so clients should go elsewhere. */
  readonly draining: boolean
  /** Whether a request may name inner tensors as outputs, and ask for `explain`. */
  readonly debugTensors: boolean
  /** The GPUs that the server may use. */
  readonly gpuUuids: readonly string[]
  /** Opens clients' memory on those GPUs. */
  readonly gpuRegions: Pick<GpuRegions, 'open'>
  readonly memory: MemoryAccount
  readonly codecs: Pick<
    Codecs,
    'decodeBody' | 'decodeMessage' | 'decodeLoad' | 'decodeOpenAi' | 'encode' | 'encodeOpenAi' | 'largeFrame'
  >
  readonly tracing: TraceControl
  /** Whether every model that should be loaded is, and is ready. */
  allModelsReady(): Promise<boolean>
  /** The highest version unless one is given. Throws NOT_FOUND, or UNAVAILABLE for a model that failed to load. */
  model(name: string, version?: number): ServedModel
  /** Like `model`, but gives nothing where that throws. */
  find(name: string, version: number): ServedModel | undefined
  /** The highest version of each loaded model. */
  models(): ServedModel[]
  /** One entry for each loaded version that matches. Throws as `model` does. */
  statistics(name?: string, version?: number): ModelStatistics[]
  /** Every series but the machine's, as it stands now. */
  metrics(): MetricFamily[]
  /** A message as a client may see it. The errors of `infer` have been through this. */
  readonly redact: Redact
  workers(): WorkerStatus[]
  memoryStatus(): MemoryStatus
}
