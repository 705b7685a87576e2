// Where one request's time went. The response parameter `explain` holds it as JSON text, since parameters are scalars.

export const EXPLAIN = 'explain'

/** Where a worker found an input, or left an output. A stream's items in one place are summed. */
export interface ExplainedTensor {
  readonly name: string
  /** `cpu` for host memory, or `gpu:N`. */
  readonly place: string
  readonly bytes: number
}

/** All of one call's copies of a tensor from one place to another, or within a GPU. */
export interface ExplainedCopy {
  /** Rows that were picked or joined have no name. */
  readonly tensor?: string
  readonly from: string
  readonly to: string
  readonly bytes: number
  readonly count: number
}

/** The request itself, a call that a step of it made, or one that a script made. */
export interface ExplainedCall {
  readonly model: string
  readonly version: number
  /** Its place in its ensemble's config, from 1. The request and a script's call have none. */
  readonly step?: number
  /** `cpu`, `gpu:N`, or a remote model's address. An ensemble has none, nor has a call that never ran. */
  readonly device?: string
  /** The rows of the execution that it was part of, those of other requests included. */
  readonly batch_size?: number
  /** Both since the request arrived. */
  readonly start_us: number
  readonly end_us: number
  /** All its waits: for a sequence's slot, a permit and an instance. */
  readonly queue_us: number
  /** For an ensemble, the sum of its steps'. A script's includes the time of its calls. */
  readonly compute_us: number
  readonly responses: number
  /** The response cache answered it; or it had no rows to run on; or the request ended before it did. */
  readonly note?: 'cached' | 'skipped' | 'unfinished'
  readonly error?: string
  /** These three are there only if the request has used a GPU, and only if they are not empty. */
  readonly inputs?: readonly ExplainedTensor[]
  readonly outputs?: readonly ExplainedTensor[]
  readonly copies?: readonly ExplainedCopy[]
  /** In the order that they began. A step appears once for each stream item, piece or slice that it ran on. */
  readonly calls: readonly ExplainedCall[]
}

export interface Explanation extends ExplainedCall {
  /** How many calls were left out, to bound its size. */
  readonly omitted_calls: number
  /** Both only if the request has used a GPU. They count the omitted calls too. */
  readonly uploaded_bytes?: number
  readonly downloaded_bytes?: number
}
