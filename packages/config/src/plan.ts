// An ensemble compiled once, at load. Its tensors are numbered slots, so a request only counts down.

/** Ties a tensor of the step's model to a slot. */
export interface Port {
  /** The model's name for the tensor. Versions may list their tensors in different orders. */
  readonly name: string
  readonly slot: number
}

export interface PlanStep {
  /** Its place in the config file, from 1, for messages. */
  readonly number: number
  readonly modelName: string
  /** -1 for the highest version that is ready when a request starts. */
  readonly modelVersion: number
  readonly inputs: readonly Port[]
  /** Only those that are read by a step of this plan, or returned. Never empty. */
  readonly outputs: readonly Port[]
}

export interface Slot {
  readonly name: string
  /** The step that writes it, as an index of `steps`; -1 for an input of the ensemble or a slot that was pruned. */
  readonly writer: number
  /** The steps that read it, as indices of `steps`, once for each of their ports that does. */
  readonly readers: readonly number[]
  /** Its values come once for each item of this stream: 0 is the request itself, and a decoupled step starts another. */
  readonly stream: number
}

export interface Plan {
  /** Pruning keeps their numbers. */
  readonly slots: readonly Slot[]
  /** Only steps that lead to an output, each after those that it reads from. */
  readonly steps: readonly PlanStep[]
  /** The slot of each input and output of the ensemble, in the order of its config. A pruned output has -1. */
  readonly inputSlots: readonly number[]
  readonly outputSlots: readonly number[]
  /** 0 is no limit. */
  readonly maxInflightRequests: number
}
