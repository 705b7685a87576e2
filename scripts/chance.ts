/** Gives a whole number from 0 to just below `bound`. */
export type Pick = (bound: number) => number

export function seeded(seed: number): Pick {
  let state = seed
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    // The low bits of such a generator are poor.
    return Math.floor((state / 2 ** 32) * bound)
  }
}

export function oneOf<Item>(pick: Pick, items: readonly Item[]): Item {
  return items[pick(items.length)]!
}
