import type { ConfigJson, InferOptions, InferResult, ModelMetadata } from '@consort/protocol'
import type { Tensor } from '@consort/tensor'

/** One model that is ready to be called, on a server or in this process. */
export interface Target {
  readonly metadata: ModelMetadata
  /** KServe itself has no route for it. */
  readonly config: ConfigJson | undefined
  /** Whether it has Triton's classification, which knows the model's labels. */
  readonly classifies: boolean
  /** Leaving the loop cancels the request. */
  call(inputs: Record<string, Tensor>, options: InferOptions): AsyncIterable<InferResult>
  close(): Promise<void>
}

export function isDecoupled(config: ConfigJson | undefined): boolean {
  return (config?.model_transaction_policy as { decoupled?: boolean } | undefined)?.decoupled === true
}
