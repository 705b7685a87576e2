// Which places of instrumented code have run, and roughly how often in one execution.

const MOST_PLACES = 2 ** 16
const counts = new Uint32Array(MOST_PLACES)
const touched: number[] = []

Object.assign(globalThis, {
  consortHit(place: number): void {
    if (counts[place]!++ === 0) touched.push(place)
  },
})

export class Coverage {
  places = 0
  /** A bit for each power of two that a place's count has had. */
  readonly #seen = new Uint32Array(MOST_PLACES)

  constructor() {
    for (const place of touched.splice(0)) counts[place] = 0
  }

  /** Whether anything new has happened since the last call. */
  advance(): boolean {
    let isNew = false
    for (const place of touched) {
      const bit = 1 << Math.min(31 - Math.clz32(counts[place]!), 7)
      if (this.#seen[place] === 0) this.places++
      isNew ||= (this.#seen[place]! & bit) === 0
      this.#seen[place]! |= bit
      counts[place] = 0
    }
    touched.length = 0
    return isNew
  }
}
