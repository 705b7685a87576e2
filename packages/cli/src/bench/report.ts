// What a run found, as `--json` prints it.

export interface Figures {
  /** All that were sent. */
  readonly requests: number
  readonly failed: number
  /** Streams that outlasted their turn, and were cancelled. */
  readonly cut_short: number
  readonly seconds: number
  /** Answers, or the items of streams. */
  readonly per_second: number
  /** To the answer, or to a stream's first item. Null if none came. */
  readonly p50_ms: number | null
  readonly p99_ms: number | null
  /** The share of the time in which the load generator's thread was at work. */
  readonly client_busy: number
  readonly errors: readonly { readonly message: string; readonly count: number }[]
}

export interface StepFigures {
  /** Its place in the config, such as `2`, or `2.1` inside a nested ensemble. Empty for a plain model. */
  readonly step: string
  readonly model: string
  readonly calls: number
  /** Means over its calls. Null if there were none. */
  readonly queue_ms: number | null
  readonly compute_ms: number | null
  /** Rows in an execution of its model, whoever sent them. Null for an ensemble. */
  readonly mean_batch: number | null
  /** Its part of the time that all steps waited and computed. */
  readonly share: number
}

export interface Slowest {
  readonly step: string
  readonly model: string
  readonly hint: string
}

export interface Level {
  readonly concurrency: number
  /** One call to the model or ensemble. */
  readonly direct: Figures
  readonly sequential: Figures | null
  /** Of the two rates. Null unless both ways did the same work, without a failure. */
  readonly ratio: number | null
  /** Under the direct calls. */
  readonly steps: readonly StepFigures[]
  readonly slowest: Slowest | null
}

export interface Note {
  readonly kind:
    | 'no_comparison'
    | 'varying_answers'
    | 'sequences'
    | 'streams'
    | 'errors'
    | 'client_bound'
    | 'cache'
    | 'other_traffic'
    | 'estimates'
    | 'few_requests'
    | 'no_steps'
    | 'stopped'
  readonly message: string
}

export interface Report {
  readonly model: string
  readonly version: number
  readonly ensemble: boolean
  readonly unit: 'requests' | 'items'
  readonly inputs: readonly { readonly name: string; readonly datatype?: string; readonly shape: readonly number[] }[]
  /** How many were sent in turn. `inputs` are those of the first. */
  readonly different_requests: number
  /** Whether both ways gave the same answer. Null if that could not be checked. */
  readonly same_answer: boolean | null
  /** False if it was stopped early. */
  readonly complete: boolean
  readonly levels: readonly Level[]
  readonly notes: readonly Note[]
}
