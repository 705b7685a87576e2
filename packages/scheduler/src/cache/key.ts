import { createHash } from 'node:crypto'
import type { CallContent } from '../backend.ts'

/**
 * A digest of all that a model's answer may depend on. `loads` fixes what each index of a tensor means, and the head
 * gives the length of each input, so two different calls never come to the same bytes.
 */
export function keyOf(loads: string, { inputs, outputs, options: { parameters, sequence } }: CallContent): string {
  const head = [
    loads,
    inputs.flatMap((input, index) => (input ? [[index, input.datatype, input.shape, input.block.byteLength]] : [])),
    outputs.toSorted((a, b) => a - b),
    Object.keys(parameters)
      .sort()
      .map((name) => [name, typed(parameters[name])]),
    sequence && [typed(sequence.id), sequence.start, sequence.end],
  ]
  const hash = createHash('sha256').update(JSON.stringify(head))
  for (const input of inputs) if (input) hash.update(input.block.bytes())
  return hash.digest('base64')
}

/** JSON has no bigint, and writes all that is not finite alike. */
function typed(value: unknown): string {
  return `${typeof value} ${Object.is(value, -0) ? '-0' : String(value)}`
}
