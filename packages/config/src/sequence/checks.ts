import { formatShape } from '@consort/tensor'
import { innerDims } from '../checks/tensors.ts'
import type { ConfigMessage, SequenceMessage } from '../message.ts'
import type { Report } from '../report.ts'
import type { Path } from '../text/places.ts'
import { checkControls } from './check-controls.ts'
import { checkStates } from './check-states.ts'
import { addedTensors, type Declared } from './declared.ts'

const at = (...path: Path): Path => ['sequence_batching', ...path]

/** The rules of `sequence_batching` that need no other field. */
export function checkSequence({ sequence_batching: sequence }: ConfigMessage, report: Report): void {
  if (sequence === undefined) return
  checkStrategy(sequence, report)
  checkControls(sequence, report)
  checkStates(sequence, report)
}

function checkStrategy({ direct, oldest }: SequenceMessage, report: Report): void {
  if (oldest && oldest.max_candidate_sequences < 0) {
    const text = `'max_candidate_sequences' must be 0 or more, but is ${oldest.max_candidate_sequences}`
    report.error(at('oldest', 'max_candidate_sequences'), text)
  }
  if (direct === undefined || !report.places.intact(at('direct'))) return
  const { minimum_slot_utilization: share, max_queue_delay_microseconds: delayUs } = direct
  const [shareField, delayField] = ['minimum_slot_utilization', 'max_queue_delay_microseconds']
  if (!(share >= 0 && share <= 1)) {
    report.error(at('direct', shareField), `'${shareField}' must be from 0 to 1, but is ${share}`)
  } else if (share > 0 !== delayUs > 0) {
    const [given, missing] = share > 0 ? [shareField, delayField] : [delayField, shareField]
    report.warning('no-effect', at('direct', given), `'${given}' has no effect without '${missing}'`)
  }
}

/** Controls and states beside each other and the final inputs and outputs. */
export function checkSequenceTensors(message: ConfigMessage, report: Report): void {
  const fail = ({ tensor, label }: Declared, path: Path, text: string) =>
    report.error(path, `${label} ${text}`, { tensor: tensor.name })

  for (const side of ['input', 'output'] as const) {
    const added = addedTensors(message, side)
    for (const one of added) {
      const { name, data_type: type } = one.tensor
      const first = added.find(({ tensor }) => tensor.name === name)!
      const listed = message[side].find((tensor) => tensor.name === name)
      if (first !== one) {
        fail(one, one.pathOf('name'), `has the same name as an earlier ${first.label}`)
      } else if (listed && side === 'input') {
        fail(one, one.pathOf('name'), `comes from the server, so it cannot also be listed under 'input'`)
      } else if (listed && report.places.intact(['output'])) {
        const [dims, listedDims] = [innerDims(one.tensor), innerDims(listed)]
        const agrees = (size: number, axis: number) => [size, -1].includes(listedDims[axis]!) || size === -1
        if (listed.data_type !== type) {
          fail(one, one.pathOf('data_type'), `is ${type}, but is listed under 'output' as ${listed.data_type}`)
        } else if (dims.length !== listedDims.length || !dims.every(agrees)) {
          const text = `is ${formatShape(dims)}, but is listed under 'output' as ${formatShape(listedDims)}`
          fail(one, one.pathOf('dims'), text)
        }
      }
    }
  }
}
