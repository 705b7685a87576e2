import { fitsDims, formatShape, isShape } from '@consort/tensor'
import { staysInside } from '../checks/paths.ts'
import { sizesFault } from '../checks/tensors.ts'
import type { SequenceMessage, StateMessage } from '../message.ts'
import type { Report } from '../report.ts'
import type { Path } from '../text/places.ts'

type Fault = [path: Path, text: string]

export function checkStates(sequence: SequenceMessage, report: Report): void {
  sequence.state.forEach((state, index) => {
    const at = ['sequence_batching', 'state', index]
    if (!report.places.intact(at)) return
    const name = state.input_name
    const faults = [...faultsOf(state)]
    for (const [path, text] of faults.length > 0 ? faults : initialFaultsOf(state)) {
      report.error([...at, ...path], `state ${name ? `'${name}'` : index + 1} ${text}`, { tensor: name })
      report.places.lose(at)
    }
  })
}

function* faultsOf(state: StateMessage): Generator<Fault> {
  for (const field of ['input_name', 'output_name'] as const) {
    if (state[field] === '') yield [[field], `must specify '${field}'`]
  }
  if (state.data_type === 'TYPE_INVALID') yield [['data_type'], `must specify 'data_type'`]
  const fault = state.dims.length === 0 ? `must specify 'dims'; a scalar is [1]` : sizesFault('dims', state.dims)
  if (fault) yield [['dims'], fault]
}

function* initialFaultsOf(state: StateMessage): Generator<Fault> {
  const [initial, second] = state.initial_state
  if (initial === undefined) return
  if (second) yield [['initial_state', 1], `can have one 'initial_state', but has ${state.initial_state.length}`]
  const fault = (field: string, text: string): Fault => [['initial_state', 0, field], `has an 'initial_state' ${text}`]

  if (initial.data_type !== state.data_type) {
    const type = initial.data_type === 'TYPE_INVALID' ? `with no 'data_type'` : `of ${initial.data_type}`
    yield fault('data_type', `${type}, but is ${state.data_type}`)
  }
  const [shape, dims] = [initial.dims.map(Number), state.dims.map(Number)]
  if (!isShape(shape)) {
    yield fault('dims', `with 'dims' [${initial.dims.join(',')}], but that needs actual sizes`)
  } else if (!fitsDims(shape, dims)) {
    yield fault('dims', `with 'dims' ${formatShape(shape)}, but is ${formatShape(dims)}`)
  }
  const file = initial.data_file
  if ((initial.zero_data ?? file) === undefined) {
    yield fault('zero_data', `with no data: set 'zero_data' or 'data_file'`)
  } else if (file !== undefined && !staysInside(file)) {
    yield fault('data_file', `in the file '${file}', which is not inside the 'initial_state' folder`)
  }
}
