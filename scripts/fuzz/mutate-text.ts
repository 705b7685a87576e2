// Mutations for JSON and protobuf's text format, whose brackets stay balanced.
import { oneOf, type Pick } from '../chance.ts'

const TOKEN = /"(?:[^"\\\n]|\\.)*"|[\w.+-]+|\s+|[^]/g
const NUMBERS = `0 1 2 3 -1 -2 64 0.5 -0 255 256 65536 2147483647 2147483648 4294967296 9007199254740991
  9007199254740993 9223372036854775807 -9223372036854775809 18446744073709551615 1e21 1e999 NaN -Infinity`.split(/\s+/)
const STRINGS = String.raw`"" "0" "__proto__" "constructor" "length" "\ud800" "\u0000" "\n" "../x" "\""`.split(' ')
const OTHERS = ['true', 'false', 'null', '[]', '{}', '[[]]', '[0]', '[null]', '{"toString":0}', '{"a":{}}']

export function mutateText(input: Buffer, donor: Buffer, words: readonly string[], pick: Pick): Buffer | undefined {
  const [values, lent] = [valuesOf(input), valuesOf(donor)]
  if (values.length === 0 || lent.length === 0) return undefined
  const { start, end, text } = oneOf(pick, values)
  const alike = lent.filter((other) => kindOf(other.text) === kindOf(text))
  // The value with its name and its comma, if it has them.
  const before = input.toString('latin1', Math.max(0, start - 64), start)
  const member = (/,?\s*(("\w*"|\w+)\s*:\s*|\w+\s*(?=$))?$/.exec(before)?.[0] ?? '') + text
  const [from, put] = oneOf(pick, [
    () => [start, oneOf(pick, kindOf(text) === 'number' ? NUMBERS : STRINGS)] as const,
    () => [start, oneOf(pick, oneOf(pick, [NUMBERS, STRINGS, OTHERS]))] as const,
    () => [start, oneOf(pick, alike.length > 0 ? alike : lent).text] as const,
    () => [start, oneOf(pick, alike.length > 0 ? alike : lent).text] as const,
    () => [start, oneOf(pick, words.length > 0 ? words : OTHERS)] as const,
    () => [end - member.length, ''] as const,
    () => [end, ` ${member}`.repeat(Math.min(1 << pick(pick(12)), Math.ceil(8192 / member.length)))] as const,
    () => [start, nest(text, 1 << pick(pick(14)))] as const,
  ])()
  return Buffer.concat([input.subarray(0, from), Buffer.from(put, 'latin1'), input.subarray(end)])
}

/** Any key, word, number or string. */
export function replaceValue(input: Buffer, put: Buffer, pick: Pick): Buffer {
  const scalars = valuesOf(input).filter(({ text }) => !'[{'.includes(text[0]!))
  const { start, end } = scalars.length > 0 ? oneOf(pick, scalars) : { start: 0, end: 0 }
  return Buffer.concat([input.subarray(0, start), put, input.subarray(end)])
}

function nest(text: string, depth: number): string {
  return '['.repeat(depth) + text + ']'.repeat(depth)
}

function kindOf(text: string): string {
  return /^[\d-]/.test(text) ? 'number' : /^\w/.test(text) ? 'word' : text[0]!
}

/** Every word, number, string, and pair of brackets. */
function valuesOf(input: Buffer): { start: number; end: number; text: string }[] {
  const whole = input.toString('latin1')
  const values = []
  const open: number[] = []
  for (const { 0: token, index } of whole.matchAll(TOKEN)) {
    if (token === '[' || token === '{') open.push(index)
    const start = token === ']' || token === '}' ? open.pop() : /^["\w-]/.test(token) ? index : undefined
    const end = index + token.length
    if (start !== undefined) values.push({ start, end, text: whole.slice(start, end) })
  }
  return values
}
