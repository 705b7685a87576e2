import type { DataType, EncodedTensor, NumericArray, NumericType } from '@consort/tensor'
import { elementCount, encodeStrings, formatShape, invalidArgument, viewAs } from '@consort/tensor'

/** Each is a string that the coordinator makes, while every other request waits. */
export const MOST_CLASSES = 2 ** 16

export function canClassify(datatype: DataType): boolean {
  return !['BOOL', 'FP16', 'BF16', 'BYTES'].includes(datatype)
}

/** The `count` best elements of each row, as `score:index` or `score:index:label`. */
export function classify(
  { datatype, shape, bytes }: EncodedTensor,
  isBatched: boolean,
  count: number,
  labels: readonly string[] | undefined,
): EncodedTensor {
  // A Python model's output need not be what its config says.
  if (!canClassify(datatype) || (isBatched && shape.length === 0)) {
    throw invalidArgument(`there is no classification for an output that is ${datatype} ${formatShape(shape)}`)
  }
  const scores = viewAs(datatype as NumericType, bytes)
  const rows = isBatched ? shape[0]! : 1
  const classes = elementCount(isBatched ? shape.slice(1) : shape)
  const kept = Math.min(count, classes)
  if (rows * kept > MOST_CLASSES) {
    throw invalidArgument(`classification gives at most ${MOST_CLASSES} classes in all, not ${rows} rows of ${kept}`)
  }
  const format = datatype.startsWith('FP') ? (score: unknown) => sixDecimals(score as number) : String
  const lines: string[] = []
  for (let row = 0; row < rows; row++) {
    const rowScores = scores.subarray(row * classes, (row + 1) * classes)
    for (const index of best(rowScores, kept)) {
      lines.push(`${format(rowScores[index])}:${index}${labels?.[index] ? `:${labels[index]}` : ''}`)
    }
  }
  return { datatype: 'BYTES', shape: isBatched ? [rows, kept] : [kept], bytes: encodeStrings(lines) }
}

/** Indices of the highest scores, ties in index order and NaN last. It sorts only those that are still in the running. */
function best(scores: NumericArray, count: number): number[] {
  const rank = (index: number): number | bigint => (Number.isNaN(scores[index]) ? -Infinity : scores[index]!)
  const cut = (indices: number[]): number[] =>
    indices.sort((a, b) => (rank(a) > rank(b) ? -1 : rank(a) < rank(b) ? 1 : a - b)).slice(0, count)
  let candidates: number[] = []
  let bar: number | bigint | undefined
  for (let index = 0; index < scores.length; index++) {
    if (bar !== undefined && rank(index) <= bar) continue
    if (candidates.push(index) < 2 * count) continue
    candidates = cut(candidates)
    bar = rank(candidates.at(-1)!)
  }
  return cut(candidates)
}

/** As C's `%f` prints it, which is what Triton's clients parse. */
function sixDecimals(score: number): string {
  if (!Number.isFinite(score)) return Number.isNaN(score) ? 'nan' : score > 0 ? 'inf' : '-inf'
  return Math.abs(score) < 1e21 ? score.toFixed(6) : `${BigInt(score)}.000000`
}
