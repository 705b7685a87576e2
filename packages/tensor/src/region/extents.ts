interface Gap {
  start: number
  end: number
}

/** Which parts of a range are free. It hands out the lowest that fits, so that what is in use stays near the front. */
export class Extents {
  readonly #size: number
  /** In order, and never touching each other. */
  readonly #gaps: Gap[]

  constructor(size: number) {
    this.#size = size
    this.#gaps = [{ start: 0, end: size }]
  }

  /** Where the last part in use ends. */
  get top(): number {
    const last = this.#gaps.at(-1)
    return last?.end === this.#size ? last.start : this.#size
  }

  /** Gives the start, or -1. */
  take(length: number): number {
    const at = this.#gaps.findIndex(({ start, end }) => end - start >= length)
    const gap = this.#gaps[at]
    if (!gap) return -1
    gap.start += length
    if (gap.start === gap.end) this.#gaps.splice(at, 1)
    return gap.start - length
  }

  /** Any part of what was taken may come back by itself. */
  give(start: number, length: number): void {
    const gaps = this.#gaps
    let at = 0
    for (let high = gaps.length; at < high;) {
      const middle = (at + high) >> 1
      if (gaps[middle]!.start < start) at = middle + 1
      else high = middle
    }
    // Reading at -1 would be a slow look-up by name.
    const before = at > 0 ? gaps[at - 1] : undefined
    const after = gaps[at]
    const end = start + length
    if (before?.end === start) before.end = after?.start === end ? gaps.splice(at, 1)[0]!.end : end
    else if (after?.start === end) after.start = start
    else gaps.splice(at, 0, { start, end })
  }
}
