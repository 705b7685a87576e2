import { oneOf, type Pick } from '../chance.ts'
import { mutateFields } from './mutate-fields.ts'
import { mutateText, replaceValue } from './mutate-text.ts'
import { bytes, LONGEST_INPUT_BYTES, type Target } from './target.ts'

const ODD_BYTES = ['00', '7f', '80', 'ff', 'ffffffff', 'ffffff7f', '00000080', '00000000', 'eda080', 'efbbbf', 'fffe']
const LONG_PATTERNS = ['a', '1', ' ', '/a', '_', 'é', '\\n', '1.']

/** One change, which mostly keeps to the target's form, so that it gets past the syntax. `donor` lends it pieces. */
export function mutate({ form, words = [] }: Target, input: Buffer, donor: Buffer, pick: Pick): Buffer {
  let mutant: Buffer | undefined
  if (form === 'text' && pick(6) > 0) mutant = mutateText(input, donor, words, pick)
  if (form === 'protobuf' && pick(6) > 0) mutant = mutateFields(input, pick, (leaf) => mutateBytes(leaf, donor, pick))
  return (mutant ?? mutateBytes(input, donor, pick)).subarray(0, LONGEST_INPUT_BYTES)
}

/** Puts a long string, number or word in one field. The longest would overflow the stack of a regular expression. */
export function lengthen({ form }: Target, input: Buffer, pick: Pick): Buffer {
  const long = Buffer.alloc(2 ** (16 + pick(8)) * 1.125, oneOf(pick, LONG_PATTERNS))
  if (form === 'text') return replaceValue(input, pick(4) > 0 ? bytes('"', long, '"') : long, pick)
  const at = pick(input.length + 1)
  const inField = form === 'protobuf' && mutateFields(input, pick, () => long, true)
  return inField || bytes(input.subarray(0, at), long, input.subarray(at))
}

function mutateBytes(input: Buffer, donor: Buffer, pick: Pick): Buffer {
  const at = pick(input.length + 1)
  const replace = (length: number, piece: Uint8Array) =>
    bytes(input.subarray(0, at), piece, input.subarray(at + length))
  const odd = Buffer.from(oneOf(pick, ODD_BYTES), 'hex')
  const from = pick(donor.length + 1)
  return oneOf(pick, [
    () => replace(1, Buffer.of(pick(256))),
    () => replace(1, Buffer.of((input[at] ?? 0) ^ (1 << pick(8)))),
    () => replace(1, Buffer.of((input[at] ?? 0) + pick(9) - 4)),
    () => replace(odd.length, odd),
    () => replace(0, odd),
    () => replace(1 + pick(8), Buffer.of()),
    () => replace(pick(8), donor.subarray(from, from + pick(64))),
    () => input.subarray(0, at),
  ])()
}
