// The one request type and the one response type, whichever protocol carried them.
import type { Block, ByteSource, DataType, EncodedTensor, Shape } from '@consort/tensor'

/** An integer that a double cannot hold exactly is a bigint. */
export type ParameterValue = string | number | bigint | boolean
export type Parameters = Readonly<Record<string, ParameterValue>>

export interface Sequence {
  readonly id: string | number | bigint
  readonly start: boolean
  readonly end: boolean
}

/** What a request says besides its tensors. Every step of an ensemble gets the same. */
export interface RequestOptions {
  /** Empty if the client gave none. */
  readonly id: string
  /** The custom ones: reserved names become the fields below. */
  readonly parameters: Parameters
  /** 1 is the highest, and 0 is the model's default. */
  readonly priority: number
  /** How long the request may wait in a queue; 0 leaves that to the model. */
  readonly timeoutUs: number
  readonly sequence: Sequence | undefined
}

/** A tensor's place in a region of shared memory that its client has registered. */
export interface RegionPlace {
  readonly region: string
  readonly offset: number
  readonly byteSize: number
}

/** Bytes on a GPU that copy themselves to where they are wanted. */
export interface GpuSource {
  readonly gpu: number
  readonly byteLength: number
  /** `target` is on the host or on that GPU. Nothing writes to it once the promise has settled. */
  fill(target: Block): Promise<void>
}

export const NO_OPTIONS: RequestOptions = { id: '', parameters: {}, priority: 0, timeoutUs: 0, sequence: undefined }

export interface RequestInput {
  readonly name: string
  readonly datatype: DataType
  readonly shape: Shape
  /** The binary form, in the pieces in which it arrived, so that it is copied only once. */
  readonly parts: readonly Uint8Array[]
  /** In place of `parts`. The front makes a `source` or a `gpuSource` of it. */
  readonly place?: RegionPlace
  /** In place of `parts`, for bytes that are not read until there is room for them. */
  readonly source?: ByteSource
  /** The same for bytes on a GPU, which may be read at any time until the request ends. */
  readonly gpuSource?: GpuSource
  /** In place of `parts`, for bytes that are in the arena already, with what `countStrings` makes of them if they are BYTES. */
  readonly stored?: { readonly block: Block; readonly strings: number | undefined }
}

export interface RequestedOutput {
  readonly name: string
  /** Asks for this many best classes in place of the tensor; 0 asks for the tensor. */
  readonly classification: number
  readonly place?: RegionPlace
  /** Asks for a `block`, in whichever memory its model has left it. */
  readonly isForGpu?: boolean
}

export interface InferRequest extends RequestOptions {
  readonly inputs: readonly RequestInput[]
  /** Empty asks for all. */
  readonly outputs: readonly RequestedOutput[]
  /** Requests with the same one reach their models in the order in which they came. */
  readonly stream?: object
}

export interface ResponseOutput extends EncodedTensor {
  readonly name: string
  /** Its bytes have gone to the place that the request gave it, and `bytes` is empty. */
  readonly isInRegion?: boolean
  /** In place of `bytes`, for an output that `isForGpu`. */
  readonly block?: Block
}

export interface InferResponse {
  readonly id: string
  readonly modelName: string
  readonly modelVersion: number
  readonly parameters: Parameters | undefined
  /** In the order asked for. An output that the model left out is absent. */
  readonly outputs: readonly ResponseOutput[]
}

/** Triton's ensembles answer with these even outside a sequence. */
export const OUTSIDE_SEQUENCE: Parameters = Object.freeze({
  sequence_id: 0,
  sequence_start: false,
  sequence_end: false,
})
