import type { ControlMessage, SequenceMessage } from '../message.ts'
import { quoteAll, type Report } from '../report.ts'
import type { Path } from '../text/places.ts'
import { PAIR_TYPES, pairsOf } from './policy.ts'

const ID_TYPES = ['TYPE_UINT64', 'TYPE_INT64', 'TYPE_UINT32', 'TYPE_INT32', 'TYPE_STRING']

export function checkControls(sequence: SequenceMessage, report: Report): void {
  const kinds = new Set<string>()
  sequence.control_input.forEach(({ name, control: controls }, index) => {
    const at = ['sequence_batching', 'control_input', index]
    if (!report.places.intact(at)) return
    const fail = (path: Path, text: string) => {
      report.error([...at, ...path], `control input ${name ? `'${name}'` : index + 1} ${text}`, { tensor: name })
      report.places.lose(at)
    }
    if (name === '') fail(['name'], `must specify 'name'`)
    const [control] = controls
    if (control === undefined || controls.length > 1) {
      return fail(['control', 1], `must have one 'control', but has ${controls.length}`)
    }
    if (kinds.has(control.kind)) {
      fail(['control', 0, 'kind'], `is a second ${control.kind}, but each kind can be given only once`)
    }
    kinds.add(control.kind)
    for (const [field, text] of faultsOf(control)) fail(['control', 0, field], text)
  })
}

function* faultsOf(control: ControlMessage): Generator<[field: string, text: string]> {
  const { kind, data_type: type } = control
  const [pair, second] = pairsOf(control)
  if (kind === 'CONTROL_SEQUENCE_CORRID') {
    if (pair) yield [pair, `carries the sequence's id, so it takes a 'data_type' and no '${pair}'`]
    else if (!ID_TYPES.includes(type)) {
      const given = type === 'TYPE_INVALID' ? 'none' : type
      yield ['data_type', `must have a 'data_type' that can hold an id (${ID_TYPES.join(', ')}), but has ${given}`]
    }
  } else if (pair === undefined) {
    yield ['kind', `must give its values for false and true in one of ${quoteAll(Object.keys(PAIR_TYPES))}`]
  } else if (second) {
    yield [second, `has both '${pair}' and '${second}', but a tensor has one type`]
  } else if (control[pair].length !== 2) {
    yield [pair, `must have exactly 2 entries in '${pair}', for false and for true, but has ${control[pair].length}`]
  }
}
