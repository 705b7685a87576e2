// An ensemble compiled once, at load. Its tensors are numbered slots, so a request only counts down.
//
// Rows. In an ensemble that batches they are the first axis of its tensors. One that does not batch has a single row,
// whatever its shapes, so there a scope is all or nothing. A slot holds just the rows of its scope, in their order. A
// reader's scope lies within that of each slot that it reads; where it is narrower, the reader takes its own rows.
//
// Streams. They form a line: the one decoupled step whose `stream` is n starts n + 1. A step or merge runs once for each
// item of its stream. It may read slots and flags of earlier streams, and then gets the values that its item stems from.
//
// A nested ensemble's one-shot outputs stay in the stream that its step reads. If only those are wanted, it starts none.
//
// A decoupled or stateful step is always in scope 0, and has no `for_each`.
import type { Shape } from '@consort/tensor'

/** Ties a tensor of the step's model to a slot. */
export interface Port {
  /** The model's name for the tensor. Versions may list their tensors in different orders. */
  readonly name: string
  readonly slot: number
  /** On every input of a step with `for_each`, and nowhere else. */
  readonly each?: Each
}

/**
 * How an input gives one row of the model to each slice. The value first gains or loses a batch of one, as on any edge,
 * so that it is `dims` behind the ensemble's batch axis, if there is one. The model may batch or not.
 */
export interface Each {
  /** Whether the first of `dims` counts the slices. If not, each row is repeated for all of that row's slices. */
  readonly sliced: boolean
  /** The model's dims, behind -1 if it is sliced. Just [-1] where the slices are scalars, for a model that takes [1]. */
  readonly dims: Shape
}

export interface PlanStep {
  /** Its place in the config file, from 1, for messages. */
  readonly number: number
  readonly modelName: string
  /** -1 for the highest version that is ready when a request starts. */
  readonly modelVersion: number
  readonly inputs: readonly Port[]
  /** Only those that are read by a step, merge or scope of this plan, or returned. Never empty. */
  readonly outputs: readonly Port[]
  /** The rows that it runs on, which are those of its outputs. It waits for this scope's flags as for its inputs. */
  readonly scope: number
  /** The latest stream among its inputs and flags. */
  readonly stream: number
  /** Whether it runs on slices. Each output is then the model's dims behind the slices' axis and the ensemble's batch axis. */
  readonly forEach: boolean
}

/** The rows of `parent` on which a flag has a value. */
export interface Scope {
  /** An earlier scope. It lies within the flag's own, but may be narrower. */
  readonly parent: number
  /** A BOOL slot, which must have one element for each row of its own scope. */
  readonly flag: number
  readonly value: boolean
}

/** Makes one tensor of those that several steps write, or a step and its `otherwise`. */
export interface Merge {
  /**
   * Each row of the output's scope comes from the first of these whose `scope` has it, and one always does. That scope
   * lies within both the output's and the source slot's. It waits for these scopes' flags as for the slots.
   */
  readonly sources: readonly { readonly slot: number; readonly scope: number }[]
  /** Its slot gives the merge's scope and stream. A source gains or loses a batch of one to fit that slot's form. */
  readonly output: number
}

export interface Slot {
  /** As the config names the tensor. A merge's output and the slots that steps write for it share a name. */
  readonly name: string
  /** The step that writes it, as an index of `steps`; -1 for an input of the ensemble, a merged slot or a pruned one. */
  readonly writer: number
  /** The merge that writes it, as an index of `merges`, or -1. */
  readonly merge: number
  /** The steps that read it, as indices of `steps`, once for each of their ports that does. Not its merges or scopes. */
  readonly readers: readonly number[]
  /** Its values come once for each item of this stream: 0 is the request itself, and a decoupled step starts another. */
  readonly stream: number
  readonly scope: number
  /** Its form as written: `dims`, behind a batch axis if it `batches`. A model that does not batch may have rows in `dims`. */
  readonly batches: boolean
  readonly dims: Shape
}

export interface Plan {
  /** Pruning keeps their numbers. */
  readonly slots: readonly Slot[]
  /** Only steps that lead to an output, each after those that it reads from, be it through a merge or a flag. */
  readonly steps: readonly PlanStep[]
  /** Only those that lead to an output, each after those that it depends on. */
  readonly merges: readonly Merge[]
  /** Scope 0 is all rows, and has -1 for its parent and flag. Pruning keeps them all, even if it drops their flags' writers. */
  readonly scopes: readonly Scope[]
  /**
   * The slot of each input and output of the ensemble, in the order of its config. A pruned output has -1. All are in
   * scope 0. An output is of the last stream, or of stream 0: then it goes with the first response, or alone if no item comes.
   */
  readonly inputSlots: readonly number[]
  readonly outputSlots: readonly number[]
  /** 0 is no limit. */
  readonly maxInflightRequests: number
  /** Its parameter `merge_steps`, if that is set. */
  readonly mergeSteps?: boolean | undefined
}
