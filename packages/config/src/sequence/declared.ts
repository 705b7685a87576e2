// The tensors that a model's code takes and gives, each with the place in the config that declares it.
import { configType } from '../datatype.ts'
import type { ConfigMessage, SequenceMessage, TensorMessage } from '../message.ts'
import type { Path } from '../text/places.ts'
import { toControl } from './policy.ts'

export interface Declared {
  readonly tensor: TensorMessage
  /** Such as `control input 'START'`. */
  readonly label: string
  readonly pathOf: (field: keyof TensorMessage) => Path
}

/** The listed inputs or outputs, then those that a sound `sequence_batching` adds. */
export function declaredTensors(message: ConfigMessage, side: 'input' | 'output'): Declared[] {
  const listed = message[side].map((tensor, index): Declared => ({
    tensor,
    label: `${side} '${tensor.name}'`,
    pathOf: (field) => [side, index, field],
  }))
  const added = addedTensors(message, side)
  return [...listed, ...added.filter(({ tensor }) => !message[side].some(({ name }) => name === tensor.name))]
}

/** The controls and states of a sound `sequence_batching`. */
export function addedTensors({ sequence_batching: sequence }: ConfigMessage, side: 'input' | 'output'): Declared[] {
  if (sequence === undefined) return []
  const states = sequence.state.map((state, index): Declared => {
    const name = state[`${side}_name`]
    return {
      tensor: { name, data_type: state.data_type, dims: state.dims },
      label: `state ${side} '${name}'`,
      pathOf: (field) => ['sequence_batching', 'state', index, field === 'name' ? `${side}_name` : field],
    }
  })
  return side === 'input' ? [...controlsOf(sequence), ...states] : states
}

function controlsOf(sequence: SequenceMessage): Declared[] {
  return sequence.control_input.map(({ name, control }, index) => ({
    tensor: { name, data_type: configType(toControl(name, control[0]!).datatype), dims: [1] },
    label: `control input '${name}'`,
    pathOf: (field) => ['sequence_batching', 'control_input', index, field === 'data_type' ? 'control' : 'name'],
  }))
}
