// An ensemble as it is drawn, by `consort graph` and by the console.
import type { DataType, Shape } from '@consort/tensor'

export interface GraphTensor {
  /** The ensemble's name for it. */
  readonly name: string
  readonly datatype: DataType
  /** With the batch axis, if it has one. -1 is any size. */
  readonly shape: Shape
}

export interface GraphStep {
  /** Its place in the config, from 1. */
  readonly number: number
  readonly model: string
  /** -1 for the highest. */
  readonly version: number
  /** `ensemble` for a nested one. */
  readonly backend: string
  readonly decoupled: boolean
  readonly stateful: boolean
  readonly for_each: boolean
}

/** One tensor on its way to one reader. A tensor that several steps write has an edge from each. */
export interface GraphEdge extends GraphTensor {
  /** A step's number, or 0 for the ensemble's input of this name. */
  readonly from: number
  /** A step's number, or 0 for the ensemble's output of this name. */
  readonly to: number
  /** `when` and `unless` carry a step's condition, and `otherwise` what stands in for its output on skipped rows. */
  readonly role: 'data' | 'when' | 'unless' | 'otherwise'
  /** Whether it has a value for each item of a stream. */
  readonly streams: boolean
}

export interface Graph {
  readonly name: string
  readonly inputs: readonly GraphTensor[]
  readonly outputs: readonly GraphTensor[]
  /** Each after those that it reads from. */
  readonly steps: readonly GraphStep[]
  readonly edges: readonly GraphEdge[]
  /** 0 is no limit. */
  readonly max_inflight_requests: number
}
