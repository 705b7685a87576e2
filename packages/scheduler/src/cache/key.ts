import { createHash } from 'node:crypto'
import type { CallContent } from '../backend.ts'

/**
 * All that a model's answer may depend on, whose digest is its key. `loads` fixes what each index of a tensor means, and the head
 * gives the length of each input, so two different calls never come to the same bytes.
 */
export function keyParts(loads: string, call: CallContent): Uint8Array[] {
  const { inputs, outputs } = call
  const { parameters, sequence } = call.options
  const head = [
    loads,
    inputs.flatMap((input, index) => (input ? [[index, input.datatype, input.shape, input.block.byteLength]] : [])),
    outputs.toSorted((a, b) => a - b),
    Object.keys(parameters)
      .sort()
      .map((name) => [name, typed(parameters[name])]),
    sequence && [typed(sequence.id), sequence.start, sequence.end],
  ]
  return [Buffer.from(JSON.stringify(head)), ...inputs.flatMap((input) => (input ? [input.block.bytes()] : []))]
}

export function digestOf(parts: readonly Uint8Array[]): string {
  return parts.reduce((hash, part) => hash.update(part), createHash('sha256')).digest('base64')
}

/** JSON has no bigint, and writes all that is not finite alike. */
function typed(value: unknown): string {
  return `${typeof value} ${Object.is(value, -0) ? '-0' : String(value)}`
}
