// What the server says about itself and its models, spelled as on the wire.
import type { DataType, Shape } from '@consort/tensor'

export interface ServerMetadata {
  readonly name: string
  readonly version: string
  readonly extensions: readonly string[]
}

export interface TensorMetadata {
  readonly name: string
  readonly datatype: DataType
  /** Starts with -1 if the model batches. */
  readonly shape: Shape
}

export interface ModelMetadata {
  readonly name: string
  readonly versions: readonly string[]
  readonly platform: string
  readonly inputs: readonly TensorMetadata[]
  readonly outputs: readonly TensorMetadata[]
}

/** A model's final config in Triton's JSON form. 64-bit integers that a double cannot hold are bigints. */
export type ConfigJson = Readonly<Record<string, unknown>>

export interface Duration {
  readonly count: number
  readonly ns: number
}

export interface ComputeStatistics {
  readonly compute_input: Duration
  readonly compute_infer: Duration
  readonly compute_output: Duration
}

export type ResponseStatistics = Readonly<
  Record<'compute_infer' | 'compute_output' | 'success' | 'fail' | 'empty_response' | 'cancel', Duration>
>

export interface ModelStatistics {
  readonly name: string
  readonly version: string
  /** Milliseconds since the epoch, or 0. */
  readonly last_inference: number
  /** Rows. */
  readonly inference_count: number
  /** Batches. */
  readonly execution_count: number
  readonly inference_stats: ComputeStatistics &
    Readonly<Record<'success' | 'fail' | 'queue' | 'cache_hit' | 'cache_miss', Duration>>
  /** A decoupled model's responses, by their place in their stream. */
  readonly response_stats: Readonly<Record<string, ResponseStatistics>>
  readonly batch_stats: readonly (ComputeStatistics & { readonly batch_size: number })[]
  readonly memory_usage: readonly unknown[]
}
