// How a built-in step describes itself.
import { innerDims, toDataType, type ConfigMessage, type Parameters } from '@consort/config'
import type { DataType, Shape } from '@consort/tensor'

export interface Port {
  readonly name: string
  /** The first is the default. */
  readonly types: readonly [DataType, ...DataType[]]
  /** For one row: without the batch axis, or any axes that the config puts before these. */
  readonly dims: Shape
  /** Whether a request may leave this input out. */
  readonly isOptional?: boolean
  /** Whether the model has this tensor only if the config lists it. */
  readonly mustBeListed?: boolean
}

/** What the config says of a tensor that it lists. */
export interface Listed {
  readonly datatype: DataType | undefined
  /** Empty if it gives none. */
  readonly dims: Shape
}

export interface Definition<Settings> {
  readonly settings: Settings
  /** Follows the backend's name in messages, where it has several modes. */
  readonly mode?: string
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

/** The step that a config asks for, with its ports' dims as that config has to give them. */
export function portsOf<Settings>(
  { input, output }: ConfigMessage,
  define: Define<Settings>,
  parameters: Parameters,
): Definition<Settings> {
  const listed = (name: string): Listed | undefined => {
    const tensor = [...input, ...output].find((tensor) => tensor.name === name)
    if (!tensor) return undefined
    const { data_type: type } = tensor
    return { datatype: type === 'TYPE_INVALID' ? undefined : toDataType(type), dims: innerDims(tensor) }
  }
  const definition = define(parameters, listed)
  // Axes that the first input has beyond one row's are further axes of rows, which every tensor then has.
  const [first, ...others] = definition.inputs
  const rowAxes = listed(first.name)?.dims.slice(0, -first.dims.length) ?? []
  const widen = (port: Port): Port => ({ ...port, dims: [...rowAxes, ...port.dims] })
  return { ...definition, inputs: [widen(first), ...others.map(widen)], outputs: definition.outputs.map(widen) }
}

export const ID_TYPES = ['INT64', 'INT32', 'UINT32', 'UINT64'] as const
export const MASK_TYPES = [...ID_TYPES, 'BOOL', 'UINT8', 'FP32'] as const
export const FLOAT_TYPES = ['FP32', 'FP64'] as const
export const MOST_INT32 = 2 ** 31 - 1
