// One tensor from the rows that several sides have.
import { blankTensor, formatShape, invalidArgument, isBlank, joinTensor, Rows, sameShape } from '@consort/tensor'
import type { Concatenator, Extent, Shape, TensorRef } from '@consort/tensor'
import { allRows, countRows, placesOf, type Selection } from './selection.ts'
import { fillInSizes } from './skip.ts'
import type { Wire } from './wire.ts'

export interface Side {
  readonly wire: Wire
  readonly tensor: TensorRef | undefined
  /** The rows that its tensor holds, and those of them that it may give. */
  readonly held: Selection | undefined
  readonly offered: Selection | undefined
}

/**
 * Takes each of the `wanted` rows from the first side that offers it, and gives a new reference. A side that gives no
 * row is not looked at. If the ensemble does not batch, its single row is a whole tensor.
 */
export function mergeRows(
  sides: readonly Side[],
  wanted: Selection | undefined,
  batches: boolean,
  copies: Concatenator,
): TensorRef | undefined {
  const { rows, givers, counted } = assign(sides, wanted)
  if (rows.length === 0) return noRows(sides, batches)
  const giving = [...new Set(givers)]
  if (giving.every(({ tensor }) => !tensor)) return undefined
  const counts = giving.map(({ tensor, wire, held }) => {
    if (!tensor) throw invalidArgument(`tensor '${wire.name}' is absent for some rows only`)
    return batches ? countRows(tensor, wire, held, counted) : 1
  })
  const first = giving.find(({ tensor }) => !isBlank(tensor!)) ?? giving[0]!
  const { datatype, shape, block } = first.tensor!
  if (giving.length === 1 && counts[0] === rows.length) {
    block.retain()
    return first.tensor
  }

  const parts = new Array<Extent>(rows.length)
  giving.forEach((side, at) => {
    const own = isBlank(side.tensor!) ? fillInSizes(side.tensor!, shape) : side.tensor!
    if (!sameShape(own.shape, shape, 1)) {
      const show = (side: Side, shape: Shape): string =>
        `${formatShape(shape.slice(1))} for row ${rows[givers.indexOf(side)]}`
      throw invalidArgument(`it needs one shape throughout, but is ${show(side, own.shape)} and ${show(first, shape)}`)
    }
    const source = new Rows(own, counts[at]!)
    const targets = allRows(rows.length).filter((target) => givers[target] === side)
    const given = targets.map((target) => rows[target]!)
    placesOf(given, side.held).forEach((place, at) => (parts[targets[at]!] = source.extent(place, place + 1)))
  })
  return joinTensor(datatype, shape.with(0, rows.length), parts, copies)
}

/** The numbers of the wanted rows, the side that gives each, and a selection that knows how many all rows are. */
function assign(
  sides: readonly Side[],
  wanted: Selection | undefined,
): { rows: readonly number[]; givers: Side[]; counted: Selection } {
  const counted = wanted ?? sides.find(({ offered }) => offered)!.offered!
  const rows = wanted?.rows ?? allRows(counted.total)
  const byRow: Side[] = []
  for (const side of sides) {
    const { offered } = side
    if (offered && offered.total !== counted.total) {
      const both = `'${counted.flag}' has ${counted.total} rows, and '${offered.flag}' has ${offered.total}`
      throw invalidArgument(`its conditions disagree: ${both}`)
    }
    for (const row of offered?.rows ?? rows) byRow[row] ??= side
  }
  return { rows, givers: rows.map((row) => byRow[row]!), counted }
}

function noRows(sides: readonly Side[], batches: boolean): TensorRef | undefined {
  const { tensor, wire } = sides.find(({ tensor }) => tensor) ?? sides[0]!
  const dims = wire.dims.map((size) => Math.max(size, 0))
  return tensor && blankTensor(tensor.datatype, batches && !wire.readerBatches ? dims.with(0, 0) : [0, ...dims])
}
