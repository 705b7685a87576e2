import type { ConfigMessage } from '../message.ts'
import { findInput } from '../ragged.ts'
import { quoteAll, type Report } from '../report.ts'
import { declaredTensors } from '../sequence/declared.ts'
import { innerDims } from './tensors.ts'

const LISTS = ['batch_input', 'batch_output'] as const

/** For when the tensors are settled. */
export function checkRagged(message: ConfigMessage, joinsBatches: boolean, report: Report): void {
  if (!['input', 'output', 'sequence_batching'].every((field) => report.places.intact([field]))) return
  for (const list of LISTS) {
    if (message[list].length === 0 || !report.places.intact([list])) continue
    if (joinsBatches) checkList(message, list, report)
    else report.warning('no-effect', [list], `'${list}' has no effect: its requests are not joined into one tensor`)
  }
}

function checkList(message: ConfigMessage, list: (typeof LISTS)[number], report: Report): void {
  const taken = new Set(
    list === 'batch_input' ? declaredTensors(message, 'input').map(({ tensor }) => tensor.name) : [],
  )
  message[list].forEach((entry, index) => {
    const fail = (field: string, text: string) => report.error([list, index, field], `${list} ${index + 1} ${text}`)
    const { target_name: targets, source_input: sources } = entry
    const source = findInput(message, sources[0])
    if (sources.length !== 1) {
      fail('source_input', `expects 1 'source_input', got ${sources.length}`)
    } else if (!source) {
      const known = quoteAll(message.input.map(({ name }) => name))
      fail('source_input', `has the unknown source input name '${sources[0]}': the inputs are ${known}`)
    } else if (source.optional) {
      fail('source_input', `needs input '${source.name}' in every request, so that cannot be optional`)
    }
    if ('data_type' in entry && entry.data_type !== 'TYPE_INT32' && entry.data_type !== 'TYPE_FP32') {
      fail('data_type', `must have a 'data_type' of TYPE_INT32 or TYPE_FP32`)
    }

    if (targets.length === 0) fail('target_name', `must specify 'target_name'`)
    for (const name of targets) {
      if (taken.has(name)) fail('target_name', `names '${name}', which can only be specified once`)
      taken.add(name)
      if (list === 'batch_input') continue
      const output = message.output.find((each) => each.name === name)
      if (!output) {
        fail('target_name', `has the unknown target output name '${name}'`)
      } else if (source && innerDims(output).lastIndexOf(-1) >= innerDims(source).length) {
        fail('target_name', `cannot size output '${name}', which has -1 on an axis that input '${source.name}' lacks`)
      }
    }
  })
}
