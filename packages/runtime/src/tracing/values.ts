// Trace settings as flags and clients spell them. Each parser names `field` in the INVALID_ARG that it throws.
import { invalidArgument } from '@consort/tensor'
import type { TraceLevel } from './settings.ts'

const LEVELS = new Map<string, TraceLevel>([
  ['OFF', 'OFF'],
  ['FALSE', 'OFF'],
  ['TIMESTAMPS', 'TIMESTAMPS'],
  ['TRUE', 'TIMESTAMPS'],
  ['MIN', 'TIMESTAMPS'],
  ['MAX', 'TIMESTAMPS'],
  ['TENSORS', 'TENSORS'],
])
const LARGEST = 2 ** 32 - 1

export function parseTraceLevels(field: string, values: readonly unknown[]): TraceLevel[] {
  const levels = new Set(
    values.map((value) => (typeof value === 'string' ? LEVELS.get(value.toUpperCase()) : undefined)),
  )
  if (levels.size === 0 || levels.has(undefined)) throw invalidArgument(`${field} takes OFF, TIMESTAMPS or TENSORS`)
  if (levels.has('OFF') && levels.size > 1) throw invalidArgument(`${field} cannot have OFF beside another level`)
  return ([...levels] as TraceLevel[]).sort().reverse()
}

export function parseTraceNumber(field: string, value: unknown, least: number): number {
  const number = typeof value === 'string' && /^-?\d{1,20}$/.test(value) ? Number(value) : value
  if (typeof number === 'number' && Number.isInteger(number) && number >= least && number <= LARGEST) return number
  throw invalidArgument(`${field} must be a whole number from ${least} to ${LARGEST}`)
}
