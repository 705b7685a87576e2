// Parsers for the values of flags.
import { InvalidArgumentError } from 'commander'

const UNITS = new Map(
  Object.entries({ '': 1, k: 1e3, m: 1e6, g: 1e9, t: 1e12, ki: 2 ** 10, mi: 2 ** 20, gi: 2 ** 30, ti: 2 ** 40 }),
)

export function boolean(text: string): boolean {
  if (/^(true|on|1)$/i.test(text)) return true
  if (/^(false|off|0)$/i.test(text)) return false
  throw new InvalidArgumentError('Use true or false, on or off, 1 or 0.')
}

export function integer(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text)
    throw new InvalidArgumentError(`Use a whole number from ${least} to ${most}.`)
  }
}

export function byteSize(least: number): (text: string) => number {
  return (text) => {
    const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([kmgt]i?)?b?$/.exec(text.trim().toLowerCase()) ?? []
    const bytes = Math.floor(Number(amount) * UNITS.get(unit)!)
    if (Number.isSafeInteger(bytes) && bytes >= least) return bytes
    throw new InvalidArgumentError(`Use a size of at least ${least} bytes, such as 512MiB or 2GB.`)
  }
}

export function idList(text: string): number[] {
  if (/^\d+(, ?\d+)*$/.test(text)) return text.split(',').map(Number)
  throw new InvalidArgumentError('Use ids with commas between them, such as 0,2.')
}

export function nonEmpty(text: string): string {
  if (text !== '') return text
  throw new InvalidArgumentError('It cannot be empty.')
}

export function repeated(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, nonEmpty(text)]
}

export function shaped(pattern: RegExp, form: string): (text: string) => string {
  return (text) => {
    if (pattern.test(text)) return text
    throw new InvalidArgumentError(`Use ${form}.`)
  }
}

export function decimal(text: string): number {
  return Number(shaped(/^(\d+\.?\d*|\.\d+)$/, 'a number such as 7.5')(text))
}

/** Triton's gRPC wants an IPv6 address in brackets. */
export function address(text: string): string {
  return nonEmpty(text.replace(/^\[(.*)\]$/, '$1'))
}

/** Triton takes a boolean for a level too. */
export function verbosity(text: string): number {
  return /^(true|on|false|off)$/i.test(text) ? Number(boolean(text)) : integer(0, 2 ** 31 - 1)(text)
}

/** Whether several servers may listen on one port. An older Node would pass over the option in silence. */
export function portReuse(text: string): boolean {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number)
  const isPossible = process.platform === 'linux' && (major > 23 || minor >= ({ 22: 12, 23: 1 }[major] ?? Infinity))
  if (isPossible || !boolean(text)) return boolean(text)
  throw new InvalidArgumentError(
    'Sharing a port takes Linux and Node 22.12 or later. Or give each server its own port.',
  )
}

export function repositories(text: string, earlier?: readonly string[]): string[] {
  if (!/^(s3|gs|as):\/\//.test(text)) return repeated(text, earlier)
  throw new InvalidArgumentError('Consort reads no cloud storage. Mount the bucket, or copy it to a folder.')
}
