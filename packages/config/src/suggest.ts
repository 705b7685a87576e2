// The name that someone probably meant.
import distance from 'damerau-levenshtein'

/** Comparing takes time by the square of the length. */
const LONGEST_NAME = 128

/** Undefined unless one of `names` is close. */
export function closest(written: string, names: Iterable<string>): string | undefined {
  if (written === '' || written.length > LONGEST_NAME) return undefined
  const wanted = fold(written)
  const others = [...new Set(names)].filter((name) => name !== written)
  let best: string | undefined
  let fewestEdits = Math.min(3, Math.floor(wanted.length / 3)) + 1
  for (const name of others) {
    const folded = fold(name)
    if (Math.abs(folded.length - wanted.length) >= fewestEdits) continue
    const { steps } = distance(wanted, folded)
    if (steps < fewestEdits) [best, fewestEdits] = [name, steps]
  }
  // A word left out, as in FP32 for TYPE_FP32, is a likelier slip than several letters.
  const longer = others.filter((name) => `_${name}_`.toLowerCase().includes(`_${written}_`.toLowerCase()))
  return longer.length === 1 && !(best && fewestEdits <= 1) ? longer[0] : best
}

/** Ends a message, or is empty. */
export function didYouMean(written: string, names: Iterable<string>): string {
  const name = closest(written, names)
  return name === undefined ? '' : `; did you mean '${name}'?`
}

/** Characters that look alike count as the same, since a short name is allowed no edit at all. */
function fold(name: string): string {
  return name
    .toLowerCase()
    .replace(/[\s_.-]/g, '')
    .replace(/0/g, 'o')
    .replace(/[1i]/g, 'l')
}
