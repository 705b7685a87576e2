// Grammars for JSON numbers between bounds.
import { Unenforceable, type Rules } from './rules.ts'

/** Enough for a bound such as 1e-6. A double tells all such numbers apart up to `MAX_SCALED`. */
const MAX_DECIMALS = 8
const MAX_SCALED = 10 ** 15 - 1
const ANY_NUMBER = '"-"? ("0" | [1-9] [0-9]{0,15}) ("." [0-9]{1,16})? ([eE] [-+]? [0-9]{1,2})?'

export interface Bounds {
  readonly minimum: number
  readonly maximum: number
  readonly exclusiveMinimum: number
  readonly exclusiveMaximum: number
}

/** A bounded number is a range of integers for each count of decimals, with the point put in. */
export function numberRule(rules: Rules, bounds: Bounds, isInteger: boolean): string {
  if (!isInteger && !Object.values(bounds).some(Number.isFinite)) return rules.add(ANY_NUMBER)
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum } = bounds
  const alternatives: string[] = []
  for (let decimals = 0; decimals <= (isInteger ? 0 : MAX_DECIMALS); decimals++) {
    const scale = 10 ** decimals
    // Scaling rounds, so each end starts just outside and moves in until it is right.
    let low = Math.max(-MAX_SCALED, Math.floor(Math.max(minimum, exclusiveMinimum) * scale) - 1)
    let high = Math.min(MAX_SCALED, Math.ceil(Math.min(maximum, exclusiveMaximum) * scale) + 1)
    while (low <= high && (low / scale < minimum || low / scale <= exclusiveMinimum)) low++
    while (low <= high && (high / scale > maximum || high / scale >= exclusiveMaximum)) high--
    if (low > high) continue
    if (low < 0) alternatives.push(`"-" ${unsigned(rules, Math.max(1, -high), -low, decimals)}`)
    if (high >= 0) alternatives.push(unsigned(rules, Math.max(0, low), high, decimals))
  }
  if (alternatives.length === 0) {
    throw new Unenforceable(`no number of up to 15 digits and ${MAX_DECIMALS} decimals is within its bounds`)
  }
  return rules.add(alternatives.join(' | '))
}

function unsigned(rules: Rules, low: number, high: number, decimals: number): string {
  const [first, last] = [low, high].map((end) => String(end).padStart(decimals + 1, '0')) as [string, string]
  const alternatives: string[] = []
  for (let { length } = first; length <= last.length; length++) {
    const from = length === first.length ? first : '1'.padEnd(length, '0')
    alternatives.push(between(rules, from, length === last.length ? last : '9'.repeat(length), decimals))
  }
  return rules.add(alternatives.join(' | '))
}

/** The strings of digits from `low` to `high`, which are equally long, with a point before the last `decimals`. */
function between(rules: Rules, low: string, high: string, decimals: number): string {
  if (low === '') return '""'
  const point = low.length === decimals ? '"." ' : ''
  const [first, last] = [Number(low[0]), Number(high[0])]
  const [lowRest, highRest] = [low.slice(1), high.slice(1)]
  const [zeros, nines] = ['0'.repeat(lowRest.length), '9'.repeat(lowRest.length)]
  const part = (from: number, to: number, restFrom: string, restTo: string): string[] =>
    from > to ? [] : [`${point}[${from}-${to}] ${between(rules, restFrom, restTo, decimals)}`]
  if (first === last) return rules.add(part(first, last, lowRest, highRest)[0]!)
  const [isLowWhole, isHighWhole] = [lowRest === zeros, highRest === nines]
  const parts = [
    ...(isLowWhole ? [] : part(first, first, lowRest, nines)),
    ...part(isLowWhole ? first : first + 1, isHighWhole ? last : last - 1, zeros, nines),
    ...(isHighWhole ? [] : part(last, last, zeros, highRest)),
  ]
  return rules.add(parts.join(' | '))
}
