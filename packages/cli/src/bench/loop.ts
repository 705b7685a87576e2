export interface Load {
  readonly connections: number
  readonly seconds: number
}

/**
 * Each connection sends its next request as soon as the last one is answered, until the time is up or one throws. Gives
 * the milliseconds to the last answer.
 */
export async function keepBusy(request: () => Promise<void>, { connections, seconds }: Load): Promise<number> {
  const start = performance.now()
  let end = start + seconds * 1000
  async function connection() {
    do await request()
    while (performance.now() < end)
  }
  try {
    await Promise.all(Array.from({ length: connections }, connection))
  } finally {
    // One failure stops the other connections too.
    end = 0
  }
  return performance.now() - start
}

/** Between two values, it interpolates. NaN if there are none. */
export function quantile(values: readonly number[], share: number): number {
  const sorted = Float64Array.from(values).sort()
  const position = share * (sorted.length - 1)
  const below = sorted[Math.floor(position)]!
  return below + (position % 1) * (sorted[Math.ceil(position)]! - below)
}
