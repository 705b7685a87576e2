// What a settled server holds, and the rule by which it has grown.
import { descendantsOf, handlesOf, residentBytes } from '../processes.ts'
import { mebibytes } from '../table.ts'

/** Threads, descriptors and processes count the children's too. What cannot be measured here is NaN. */
export interface Reading {
  /** The coordinator's, after a full collection and without compiled code. */
  readonly heapBytes: number
  readonly residentBytes: number
  /** By process id. */
  readonly childBytes: ReadonlyMap<number, number>
  readonly threads: number
  readonly descriptors: number
  readonly processes: number
}

const MIB = 2 ** 20
/** What V8 keeps about its compiled code grows with that code. */
const HEAP_SLACK_BYTES = 2 * MIB
/** Allocators keep what they have freed, so resident memory follows the busiest moment so far. */
const RESIDENT_SLACK = 0.15
const CHILD_SLACK_BYTES = 8 * MIB

export function read(pid: number, heapBytes: number): Reading {
  const children = descendantsOf(pid)
  const handles = [pid, ...children].map(handlesOf)
  return {
    heapBytes,
    residentBytes: residentBytes(pid).own,
    childBytes: new Map(children.map((child) => [child, residentBytes(child).own])),
    threads: sum(handles.map(({ threads }) => threads)),
    descriptors: sum(handles.map(({ descriptors }) => descriptors)),
    processes: 1 + children.length,
  }
}

export function childrenBytes({ childBytes }: Reading): number {
  return sum([...childBytes.values()])
}

export function grownCounts(early: Reading, late: Reading): string[] {
  return (['threads', 'descriptors', 'processes'] as const)
    .filter((count) => late[count] > early[count])
    .map((count) => `${count} grew from ${early[count]} to ${late[count]}`)
}

/** A child is judged from its second reading, by which it has served for a whole round. */
export function grownMemory(readings: readonly Reading[]): string[] {
  const [early, late] = [readings[0]!, readings.at(-1)!]
  const grown = (subject: string, before: number, after: number, slack = before * RESIDENT_SLACK) =>
    after > before + slack ? [`${subject} grew from ${mebibytes(before)} to ${mebibytes(after)} MiB`] : []
  return [
    ...grown('the heap', early.heapBytes, late.heapBytes, HEAP_SLACK_BYTES),
    ...grown('resident memory', early.residentBytes, late.residentBytes),
    ...grown("the children's resident memory", childrenBytes(early), childrenBytes(late)),
    ...[...late.childBytes].flatMap(([pid, after]) => {
      const [, before = after] = readings.flatMap(({ childBytes }) => childBytes.get(pid) ?? [])
      return grown(`process ${pid}`, before, after, Math.max(CHILD_SLACK_BYTES, before * RESIDENT_SLACK))
    }),
  ]
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0)
}
