// The rows that a condition chooses.
import { elementCount, formatShape, invalidArgument, joinTensor, Rows } from '@consort/tensor'
import type { Concatenator, TensorRef } from '@consort/tensor'
import { carry, type Wire } from './wire.ts'

/** The rows of a scope. Scope 0 has none of these, since it is all rows, however many there are. */
export interface Selection {
  /** Their numbers among all rows, ascending. */
  readonly rows: readonly number[]
  /** How many all rows are, going by the flag of this name. */
  readonly total: number
  readonly flag: string
}

export interface Condition {
  readonly name: string
  readonly value: boolean
  /** If not, the ensemble has a single row. */
  readonly batches: boolean
}

/** The rows of `parent` on which `flag`, which holds those of `held`, has the condition's value. */
export function select(
  { name, value, batches }: Condition,
  flag: TensorRef | undefined,
  held: Selection | undefined,
  parent: Selection | undefined,
): Selection {
  if (parent?.rows.length === 0) return parent
  if (!flag) throw invalidArgument(`the condition '${name}' is absent`)
  const { shape, block } = flag
  const count = held?.rows.length ?? parent?.total ?? (batches ? (shape[0] ?? 1) : 1)
  if (elementCount(shape) !== count) {
    const needed = batches ? `one value for each of ${count} rows` : 'one value'
    throw invalidArgument(`the condition '${name}' needs ${needed}, but has the shape ${formatShape(shape)}`)
  }
  const values = block.bytes()
  const candidates = parent?.rows ?? allRows(count)
  const places = placesOf(candidates, held)
  const rows = candidates.filter((_, at) => (values[places[at]!] !== 0) === value)
  return { rows, total: parent?.total ?? count, flag: parent?.flag ?? name }
}

export function allRows(count: number): number[] {
  return [...Array(count).keys()]
}

/** Where each of `rows` is in a tensor that holds those of `held`, which has them all. */
export function placesOf(rows: readonly number[], held: Selection | undefined): readonly number[] {
  if (!held) return rows
  let place = 0
  return rows.map((row) => (place = held.rows.indexOf(row, place)))
}

/** How many rows the value on `wire` has to hold. Throws if it has others. A lone row needs no batch axis. */
export function countRows({ shape }: TensorRef, wire: Wire, held: Selection | undefined, wanted: Selection): number {
  const count = held?.rows.length ?? wanted.total
  if (shape[0] === count || (count === 1 && !wire.readerBatches)) return count
  throw invalidArgument(
    `tensor '${wire.name}' has the shape ${formatShape(shape)}, but the condition '${wanted.flag}' gives it ${count} rows`,
  )
}

/** Consecutive places, each from its first to the one after its last. */
function runsOf(places: readonly number[]): [number, number][] {
  const runs: [number, number][] = []
  for (const place of places) {
    const last = runs.at(-1)
    if (last?.[1] === place) last[1]++
    else runs.push([place, place + 1])
  }
  return runs
}

/** A new reference to the `wanted` rows, of which there are some. It is a copy only if they lie apart. */
export function gather(
  tensor: TensorRef,
  wire: Wire,
  held: Selection | undefined,
  wanted: Selection,
  copies: Concatenator,
): TensorRef {
  const count = countRows(tensor, wire, held, wanted)
  if (count === wanted.rows.length) {
    tensor.block.retain()
    return tensor
  }
  const rows = new Rows(tensor, count)
  const shape = tensor.shape.with(0, wanted.rows.length)
  const runs = runsOf(placesOf(wanted.rows, held))
  if (runs.length === 1) return carry(rows.view(...runs[0]!, shape), wire)
  const parts = runs.map((run) => rows.extent(...run))
  return joinTensor(tensor.datatype, shape, parts, copies)
}
