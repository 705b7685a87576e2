// Where a snippet gets an input's elements from.
import type { Call, Input } from '../request/call.ts'
import { countOf, readStrings, readValues } from '../tensor/elements.ts'
import { quote } from '../tensor/json.ts'

const MOST_ELEMENTS = 256
const MOST_BYTES = 8192

/** The file, of binary data, that the page offers for an input that is too long to write out. */
export function savedName({ inputs }: Call, input: Input): string | undefined {
  const isLong = countOf(input.shape) > MOST_ELEMENTS || input.bytes.length > MOST_BYTES
  return isLong && input.fileName === undefined ? `input-${inputs.indexOf(input) + 1}.bin` : undefined
}

/** As JSON writes them. Strings that are not from a file were typed, and so are text. */
export function literalsOf({ datatype, bytes }: Input): string[] {
  return datatype === 'BYTES' ? readStrings(bytes).map((text) => quote(text as string)) : readValues(datatype, bytes)
}
