// How a built-in step describes itself.
import type { DataType, Shape } from '@consort/tensor'
import type { Parameters } from './parameters.ts'

export interface Port {
  readonly name: string
  /** The first is the default. */
  readonly types: readonly [DataType, ...DataType[]]
  /** For one row: without the batch axis, or any axes that the config puts before these. */
  readonly dims: Shape
  /** Of an input that is not required: whether it is there by default, or only if the config lists it. */
  readonly presence?: 'optional' | 'listed'
}

/** What the config says of a tensor that it lists. */
export interface Listed {
  readonly datatype: DataType | undefined
  /** Empty if it gives none. */
  readonly dims: Shape
}

export interface Definition<Settings> {
  readonly settings: Settings
  /** For a config that gives none. */
  readonly maxBatchSize: number
  /** The first is required, and its rows are the step's. */
  readonly inputs: readonly [Port, ...Port[]]
  readonly outputs: readonly Port[]
  /** Why a tensor that the step can have is not among these. */
  readonly absent?: Readonly<Record<string, string>>
}

export type Define<Settings> = (
  parameters: Parameters,
  listed: (name: string) => Listed | undefined,
) => Definition<Settings>

export const ID_TYPES = ['INT64', 'INT32', 'UINT32', 'UINT64'] as const
export const MASK_TYPES = [...ID_TYPES, 'BOOL', 'UINT8', 'FP32'] as const
export const FLOAT_TYPES = ['FP32', 'FP64'] as const
export const MOST_INT32 = 2 ** 31 - 1
