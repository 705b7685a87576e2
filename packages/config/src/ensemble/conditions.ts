// Sets of rows, as far as they can be known at load: by the values that flags have on them.

/** The rows on which each of these flags has its value. With none, that is all rows. */
export type Conditions = ReadonlyMap<string, boolean>

export const ALL_ROWS: Conditions = new Map()

/** The rows that are in both, unless there can be none. */
export function both(a: Conditions, b: Conditions): Conditions | undefined {
  return clash(a, b) === undefined ? new Map([...a, ...b]) : undefined
}

/** A flag on which they differ. */
export function clash(a: Conditions, b: Conditions): string | undefined {
  return [...a].find(([flag, value]) => b.get(flag) === !value)?.[0]
}

/** The narrowest set that holds all the parts. */
export function around([first, ...rest]: readonly Conditions[]): Conditions {
  return new Map([...first!].filter(([flag, value]) => rest.every((part) => part.get(flag) === value)))
}

/** Some rows of `whole` that are in none of the parts, if there are any. */
export function findGap(whole: Conditions, parts: readonly Conditions[]): Conditions | undefined {
  const regions = [whole]
  for (let region = regions.pop(); region; region = regions.pop()) {
    const known = region
    const open = parts
      .filter((part) => clash(part, known) === undefined)
      .map((part) => [...part.keys()].find((flag) => !known.has(flag)))
    if (open.length === 0) return known
    // A part with no flag left open holds the whole region.
    if (open.includes(undefined)) continue
    for (const value of [false, true]) regions.push(new Map(known).set(open[0]!, value))
  }
  return undefined
}

export function describeRows(rows: Conditions): string {
  if (rows.size === 0) return 'all rows'
  return `the rows where ${[...rows].map(([flag, value]) => `'${flag}' is ${value}`).join(' and ')}`
}
