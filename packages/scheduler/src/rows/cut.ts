import type { Concatenator, Shape, TensorList } from '@consort/tensor'

/** How a step's inputs are cut into units, each of which is one row for its model. */
export interface Cut {
  readonly count: number
  /** The axes that the joined outputs have before those of one unit. */
  readonly leading: Shape
  /** Whether a failure has to be traced to one unit. */
  readonly blamesOne: boolean
  /** Whether the units have no bytes of their own. */
  readonly isEmpty?: boolean
  /** A new reference to each of the model's inputs for these units. Throws if that takes memory and there is none. */
  inputsFor(from: number, to: number, copies: Concatenator): TensorList
  /** For messages. */
  describe(from: number, to: number): string
}

/** The number that a row of a step's inputs has in the request, which differs under a condition. */
export type NumberOf = (row: number) => number
