// The lines down the left of a drawing, laid out as those of a commit log are. A lane carries a step's outputs down to
// its last reader, so the width follows how much is under way at once, and not the number of steps.

export interface Stop {
  readonly id: number
  /** The later stops that read from it. */
  readonly readers: readonly number[]
  readonly streams: boolean
}

/** What is drawn beside a stop's first line, beside its other lines, and between it and the next. */
export interface Margin {
  readonly first: string
  readonly other: string
  readonly after: string
}

interface Lane {
  readonly readers: Set<number>
  readonly streams: boolean
}

type Lanes = (Lane | undefined)[]

/** By whether the lane goes on up and down, and then by whether the junction has an arm to the left, both or the right. */
const JUNCTIONS = { through: '┤┼├', ends: '╯┴╰' }

export function marginsOf(stops: readonly Stop[]): Margin[] {
  const lanes: Lanes = []
  return stops.map(({ id, readers, streams }) => {
    const read = indicesOf(lanes, (lane) => lane?.readers.delete(id) === true)
    const ended = read.filter((at) => lanes[at]!.readers.size === 0)
    const own = ended[0] ?? indicesOf([...lanes, undefined], (lane) => !lane)[0]!
    const first = row(lanes, [...read, own], ended, own)
    for (const at of ended) lanes[at] = undefined
    lanes[own] = readers.length > 0 ? { readers: new Set(readers), streams } : undefined
    const other = row(lanes)

    // Lanes to the same readers go on as one, which keeps a wide join narrow.
    const twins = indicesOf(lanes, (lane) => isSame(lane, lanes[own]))
    const after = twins.length > 1 ? row(lanes, twins, twins.slice(1)) : other
    for (const at of twins.slice(1)) lanes[at] = undefined
    return { first, other, after }
  })
}

/** `joined` are tied by a line across, which passes under the lanes between them. */
function row(lanes: Lanes, joined: readonly number[] = [], ended: readonly number[] = [], stop = -1): string {
  const [left, right] = [Math.min(...joined), Math.max(...joined)]
  const cells = Array.from({ length: Math.max(lanes.length, stop + 1) }, (_, at) => {
    const across = at >= left && at < right ? '─' : ' '
    if (at === stop) return `●${across}`
    if (!joined.includes(at)) return (lanes[at] ? (lanes[at].streams ? '┊' : '│') : across) + across
    return JUNCTIONS[ended.includes(at) ? 'ends' : 'through'][at === right ? 0 : at === left ? 2 : 1] + across
  })
  return cells.join('').trimEnd()
}

function isSame(a: Lane | undefined, b: Lane | undefined): boolean {
  if (!a || !b || a.streams !== b.streams || a.readers.size !== b.readers.size) return false
  return [...a.readers].every((id) => b.readers.has(id))
}

function indicesOf(lanes: Lanes, test: (lane: Lane | undefined) => boolean): number[] {
  return lanes.flatMap((lane, at) => (test(lane) ? at : []))
}
