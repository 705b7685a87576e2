// A checked model config: what the rest of the server reads in place of the protobuf message.
import type { ConfigJson, OpenAiRoute, RouteInputName, RouteOutputName } from '@consort/protocol'
import type { DataType, Shape } from '@consort/tensor'
import type { BackendRules } from './backend.ts'

export interface TensorSpec {
  readonly name: string
  readonly datatype: DataType
  /** As callers see it, without the batch axis. */
  readonly dims: Shape
  /** As the model sees it, without the batch axis, where that differs. It may be empty. */
  readonly reshape: Shape | undefined
}

export interface InputSpec extends TensorSpec {
  readonly optional: boolean
}

export interface OutputSpec extends TensorSpec {
  /** Relative to the model's folder, and inside it. */
  readonly labelFilename: string | undefined
  /** Set if a decoupled ensemble gives it once for each request, with its first response. */
  readonly isOneShot?: boolean
  /** Set if its length is that of the longest row of the request, so that the answers to two requests cannot be joined. */
  readonly isPadded?: boolean
  /** Set on an ensemble's inner tensor that was exposed for debugging. It keeps the form in which it was written. */
  readonly inner?: {
    /** Whether it has a batch axis before `dims`, whatever the ensemble has. */
    readonly batches: boolean
    /** Whether it may lack some of the ensemble's rows, or their axis. */
    readonly isUneven: boolean
  }
}

export interface QueuePolicy {
  /** 0 is no limit. */
  readonly maxQueueSize: number
  /** 0 is none. */
  readonly defaultTimeoutUs: number
  readonly allowTimeoutOverride: boolean
  readonly timeoutAction: 'REJECT' | 'DELAY'
}

export interface BatchPolicy {
  /** Ascending, and never empty. */
  readonly preferredSizes: readonly number[]
  readonly maxQueueDelayUs: number
  readonly preserveOrdering: boolean
  /** 0 when there are no priorities. It may be huge, so levels are not to be allocated in advance. */
  readonly priorityLevels: number
  /** In 1..priorityLevels, or 0 when there are no priorities. */
  readonly defaultPriority: number
  readonly defaultQueue: QueuePolicy
  readonly queueByPriority: ReadonlyMap<number, QueuePolicy>
}

/** A tensor that the server makes for each batch, from the shapes that one input has in its requests. */
export interface BatchInput {
  readonly name: string
  readonly kind:
    | 'ELEMENT_COUNT'
    | 'ACCUMULATED_ELEMENT_COUNT'
    | 'ACCUMULATED_ELEMENT_COUNT_WITH_ZERO'
    | 'MAX_ELEMENT_COUNT_AS_SHAPE'
    | 'ITEM_SHAPE'
    | 'ITEM_SHAPE_FLATTEN'
  readonly datatype: 'INT32' | 'FP32'
  /** The index of that input. */
  readonly source: number
}

/** How requests of different shapes share a batch. Only a backend that joins batches acts on more than `inputs`. */
export interface Raggedness {
  /** For each input, whether its shapes may differ. */
  readonly inputs: readonly boolean[]
  readonly batchInputs: readonly BatchInput[]
  /** For each output that is not parted by rows, the index of the input whose shapes part it. */
  readonly scatteredBy: readonly (number | undefined)[]
}

/** An axis of an output that is as long as one of an input. Both are as the model sees them, with the batch axis as 0. */
export interface Trim {
  readonly axis: number
  readonly input: number
  readonly inputAxis: number
}

/** How requests of different lengths share a batch. They are padded and trimmed only for a backend that joins them. */
export interface Padding {
  /** The most of a batch's elements that may be padding, from 0 to 1. */
  readonly maxShare: number
  /** For each input, whether its shapes may differ, as they do if it is padded or ragged. */
  readonly inputs: readonly boolean[]
  /** For each input that is padded, the bytes of the element to pad it with. */
  readonly elements: readonly (Uint8Array | undefined)[]
  /** For each output, the axes to cut back. */
  readonly trims: readonly (readonly Trim[])[]
}

/** A tensor of one element, through which the server tells a stateful model where a request stands in its sequence. */
export type SequenceControl =
  | {
      readonly kind: 'START' | 'END' | 'READY'
      readonly name: string
      readonly datatype: 'INT32' | 'FP32' | 'BOOL'
      readonly falseTrue: readonly [number, number]
    }
  | {
      readonly kind: 'CORRID'
      readonly name: string
      readonly datatype: 'UINT64' | 'INT64' | 'UINT32' | 'INT32' | 'BYTES'
    }

/** An output that comes back as an input of the sequence's next request. */
export interface SequenceState {
  readonly inputName: string
  readonly outputName: string
  readonly datatype: DataType
  /** Without the batch axis. */
  readonly dims: Shape
  /** A file is relative to the model's `initial_state` folder, and inside it. */
  readonly initial: { readonly dims: Shape; readonly data: 'zero' | { readonly file: string } } | undefined
}

export interface SequencePolicy {
  /** How many sequences each instance holds. At least 1. */
  readonly slots: number
  readonly strategy:
    | { readonly kind: 'direct'; readonly maxQueueDelayUs: number; readonly minimumSlotUtilization: number }
    | { readonly kind: 'oldest'; readonly batching: BatchPolicy }
  /** Whether each request is a sequence of its own, which runs again for as long as the model reschedules it. */
  readonly isIterative: boolean
  readonly idleUs: number
  readonly controls: readonly SequenceControl[]
  readonly states: readonly SequenceState[]
}

/** As written: which devices it means is settled when the model is placed. */
export interface InstanceGroup {
  /** The group's own name, or the default that Triton gives it. */
  readonly name: string
  readonly kind: 'AUTO' | 'CPU' | 'GPU' | 'MODEL'
  /** For each GPU. 0 when the file gives none. */
  readonly count: number
  readonly gpus: readonly number[]
  readonly passive: boolean
}

export interface WarmupInput {
  readonly name: string
  readonly datatype: DataType
  /** Of one row, without the batch axis. */
  readonly dims: Shape
  /** A file is relative to the model's `warmup` folder, and inside it. */
  readonly data: 'zero' | 'random' | { readonly file: string }
}

export interface WarmupSample {
  readonly name: string
  /** At least 1. */
  readonly batchSize: number
  /** At least 1. */
  readonly count: number
  readonly inputs: readonly WarmupInput[]
}

export type VersionPolicy =
  | { readonly kind: 'latest'; readonly count: number }
  | { readonly kind: 'all' }
  | { readonly kind: 'specific'; readonly versions: readonly number[] }

/** How a model serves the OpenAI routes. */
export interface OpenAiConfig {
  readonly routes: readonly OpenAiRoute[]
  /** Other values of a request's `model`. */
  readonly aliases: readonly string[]
  /** For each tensor of the routes that the model has, its index among the model's. */
  readonly inputs: Readonly<Partial<Record<RouteInputName, number>>>
  readonly outputs: Readonly<Partial<Record<RouteOutputName, number>>>
  /** Whether a reranker's scores are from 0 to 1 already. */
  readonly probabilities: boolean
}

/** What a model takes and gives. */
export interface Signature {
  readonly name: string
  /** 0 for a model that does not batch. */
  readonly maxBatchSize: number
  /** The most rows that it gets at once as a step, if that is not `maxBatchSize`. Infinity if it is never split. */
  readonly pieceRows?: number
  readonly inputs: readonly InputSpec[]
  readonly outputs: readonly OutputSpec[]
  /** Whether a request may get any number of responses. */
  readonly decoupled: boolean
  /** Whether it, or a step below it, has `sequence_batching`. */
  readonly stateful?: boolean
}

export interface ModelConfig extends Signature {
  /** As metadata reports it: the backend's name where the config has no platform. */
  readonly platform: string
  /** Undefined without `dynamic_batching`. */
  readonly batching: BatchPolicy | undefined
  /** Undefined without `sequence_batching`. */
  readonly sequence: SequencePolicy | undefined
  /** Empty for an ensemble, and otherwise never. */
  readonly instanceGroups: readonly InstanceGroup[]
  readonly warmup: readonly WarmupSample[]
  /** Undefined without `allow_ragged_batch`, `batch_input` and `batch_output`. */
  readonly ragged: Raggedness | undefined
  /** Undefined without `pad`. */
  readonly padding: Padding | undefined
  /** Whether it asks for the response cache. */
  readonly cached: boolean
  /** Undefined without `openai`. */
  readonly openai: OpenAiConfig | undefined
  readonly json: ConfigJson
  /** Those of its backend. An ensemble has none. */
  readonly rules?: BackendRules
}
