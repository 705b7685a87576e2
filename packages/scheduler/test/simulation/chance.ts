/** Scrambles numbers into one that a 32-bit float holds exactly. */
export function mix(...values) {
  let hash = 0x811c9dc5
  for (const value of values) {
    hash = Math.imul(hash ^ value, 0x9e3779b1)
    hash ^= hash >>> 15
  }
  return Math.imul(hash, 0x85ebca6b) >>> 8
}

/** Every choice in a simulation comes from here, so that its seed repeats it. */
export class Chance {
  #seed
  #drawn = 0

  constructor(seed) {
    this.#seed = seed
  }

  below(limit) {
    return Math.floor((mix(this.#seed, this.#drawn++, this.#seed) / 2 ** 24) * limit)
  }

  between(least, most) {
    return least + this.below(most - least + 1)
  }

  oneIn(count) {
    return count > 0 && this.below(count) === 0
  }

  pick(items) {
    return items[this.below(items.length)]
  }
}

export const times = (count, make) => Array.from({ length: count }, (_, at) => make(at))
