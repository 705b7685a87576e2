// The backends that need no code. All that can be known of one without its files is known here.
import { innerDims } from '../checks/tensors.ts'
import { toDataType } from '../datatype.ts'
import type { ConfigDraft } from '../draft.ts'
import type { ConfigMessage } from '../message.ts'
import type { Definition, Port } from './definition.ts'
import { defineImage } from './image.ts'
import { Parameters, type ParameterProblem } from './parameters.ts'
import { definePool } from './pool.ts'
import { defineTokenizer } from './tokenizer.ts'
import { defineTopK } from './top-k.ts'

export type { ImageSettings } from './image.ts'
export type { PoolSettings } from './pool.ts'
export type { DecodeSettings, EncodeSettings } from './tokenizer.ts'
export type { TopKSettings } from './top-k.ts'

const STEPS = { tokenizer: defineTokenizer, image: defineImage, pool: definePool, top_k: defineTopK }

export type BuiltInName = keyof typeof STEPS
export type BuiltInSettings = ReturnType<(typeof STEPS)[BuiltInName]>['settings']

export function isBuiltIn(backend: string | undefined): backend is BuiltInName {
  return backend !== undefined && Object.hasOwn(STEPS, backend)
}

/** The checked parameters of a draft whose backend is built in. */
export function builtInSettings(draft: ConfigDraft): BuiltInSettings {
  return stepOf(draft.source.message)!.settings
}

export interface Step extends Definition<BuiltInSettings> {
  /** How messages name it. */
  readonly label: string
  readonly problems: readonly ParameterProblem[]
}

/** The step that a config asks for, with its ports' dims as that config has to give them. */
export function stepOf(message: ConfigMessage): Step | undefined {
  const { backend, input, output } = message
  if (!isBuiltIn(backend)) return undefined
  const listed = (name: string) => {
    const tensor = [...input, ...output].find((tensor) => tensor.name === name)
    if (!tensor) return undefined
    const { data_type: type } = tensor
    return { datatype: type === 'TYPE_INVALID' ? undefined : toDataType(type), dims: innerDims(tensor) }
  }
  const parameters = new Parameters(message.parameters)
  const definition = STEPS[backend](parameters, listed)
  const label = `backend '${backend}'${definition.settings.kind === 'decode' ? " in mode 'decode'" : ''}`

  // Axes that the first input has beyond one row's are further axes of rows, which every tensor then has.
  const [first, ...others] = definition.inputs
  const rowAxes = listed(first.name)?.dims.slice(0, -first.dims.length) ?? []
  const widen = (port: Port): Port => ({ ...port, dims: [...rowAxes, ...port.dims] })
  return {
    ...definition,
    inputs: [widen(first), ...others.map(widen)],
    outputs: definition.outputs.map(widen),
    label,
    problems: parameters.problems(label),
  }
}
