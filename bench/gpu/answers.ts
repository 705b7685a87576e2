// A GPU's FP16 kernels round differently for each batch size, so these answers are compared more loosely than the others.

/** An output, row by row. */
export type Rows = readonly ArrayLike<number>[]

/** As a share of a row's largest element. */
const TOLERANCE = 0.02

export function splitRows(values: readonly number[] | Float32Array, count: number): Rows {
  const width = values.length / count
  return Array.from({ length: count }, (_, row) => values.slice(row * width, (row + 1) * width))
}

/** Throws unless these answers to different inputs are fit to check others against. */
export function checkReference(rows: Rows): void {
  if (!rows.every((row) => Array.from(row).every(Number.isFinite))) throw new Error('its answers are not finite')
  if (!rows.some((row) => difference(row, rows[0]!))) throw new Error('its answers do not depend on its inputs')
}

/** `rows` are the answers to the reference's inputs in turn, from the one at `first`. */
export function checkRows(rows: Rows, reference: Rows, first = 0): void {
  for (const [at, row] of rows.entries()) {
    const input = (first + at) % reference.length
    const fault = difference(row, reference[input]!)
    if (fault) throw new Error(`its answer to input ${input} has ${fault}`)
  }
}

function difference(actual: ArrayLike<number>, expected: ArrayLike<number>): string | undefined {
  const wanted = Array.from(expected)
  const limit = TOLERANCE * Math.max(...wanted.map(Math.abs))
  const at = wanted.findIndex((value, at) => !(Math.abs((actual[at] ?? NaN) - value) <= limit))
  return at < 0 ? undefined : `${actual[at]} at ${at}, not ${wanted[at]}`
}
