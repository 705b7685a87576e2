// Grammars for the inside of a JSON string: any characters, or those that match a regular expression.
import { messageOf } from '@consort/tensor'
import { RegExpParser, type AST } from '@eslint-community/regexpp'
import { escaped, literal, Unenforceable, type Rules } from './rules.ts'

const MAX_PATTERN_LENGTH = 1000

/** Of code points, with both ends. */
type Ranges = readonly (readonly [first: number, last: number])[]

const ranges = (pairs: string): Ranges =>
  pairs.match(/../gs)!.map((pair) => [pair.charCodeAt(0), pair.charCodeAt(1)] as const)
const EVERYTHING: Ranges = [[0, 0x10ffff]]
const SURROGATES: Ranges = [[0xd800, 0xdfff]]
/** JSON has these only as escapes. */
const MUST_ESCAPE = ranges('\0\x1f""\\\\')
const LINE_ENDS = ranges('\n\n\r\r\u2028\u2029')
const CLASSES = {
  digit: ranges('09'),
  word: ranges('09AZ__az'),
  space: ranges('\t\r  \xa0\xa0\u1680\u1680\u2000\u200a\u2028\u2029\u202f\u202f\u205f\u205f\u3000\u3000\ufeff\ufeff'),
}

const LEAP_YEAR = String.raw`(\d\d(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)`
const DAY = String.raw`((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)`
const DATE = String.raw`((\d{3}[1-9]|\d\d[1-9]0|\d[1-9]00|[1-9]000)-${DAY}|${LEAP_YEAR}-02-29)`
const TIME = String.raw`([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)`
const HOST = String.raw`([a-z0-9]{1,30}(-[a-z0-9]{1,15}){0,2}\.){1,3}[a-z]{2,20}`
const BYTE = String.raw`(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`
/** Each allows the usual values of its format, and no invalid one. */
export const FORMATS: ReadonlyMap<unknown, string> = new Map(
  Object.entries({
    date: DATE,
    time: TIME,
    'date-time': `${DATE}T${TIME}`,
    uuid: String.raw`[\da-f]{8}-[\da-f]{4}-[1-8][\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}`,
    email: String.raw`[\w+-]{1,20}(\.[\w+-]{1,20}){0,2}@${HOST}`,
    hostname: HOST,
    ipv4: String.raw`${BYTE}(\.${BYTE}){3}`,
    uri: String.raw`https?://${HOST}(/[\w.~/?=&+-]{0,200})?`,
  }).map(([name, pattern]) => [name, `^${pattern}$`]),
)

export function anyCharacter(rules: Rules): string {
  return characterRule(rules, EVERYTHING)
}

/** As in JSON Schema, a pattern may match anywhere unless it is anchored. It must itself keep within the lengths. */
export function patternRule(rules: Rules, pattern: string, minLength: number, maxLength: number): string {
  const anything = `${anyCharacter(rules)}*`
  const alternatives = parse(pattern).alternatives.map(({ elements }) => {
    const isAnchor = (at: number, kind: string) => {
      const element = elements.at(at)
      return element?.type === 'Assertion' && element.kind === kind
    }
    const [hasStart, hasEnd] = [isAnchor(0, 'start'), isAnchor(-1, 'end')]
    const inner = elements.slice(hasStart ? 1 : 0, hasEnd ? -1 : undefined)
    if (lengthOf(inner, 'min') < minLength || (hasStart && hasEnd ? lengthOf(inner, 'max') : Infinity) > maxLength) {
      throw new Unenforceable("its 'pattern' or 'format' allows lengths that 'minLength' or 'maxLength' does not")
    }
    return `${hasStart ? '' : anything} ${sequence(rules, inner)} ${hasEnd ? '' : anything}`
  })
  return rules.add(alternatives.join(' | '))
}

/** Python's patterns often have escapes such as `\-`, which only the syntax without the `u` flag allows. */
function parse(pattern: string): AST.Pattern {
  if (pattern.length > MAX_PATTERN_LENGTH)
    throw new Unenforceable(`its 'pattern' has over ${MAX_PATTERN_LENGTH} characters`)
  const unicode = /[\ud800-\udfff]|\\[pPu]\{/.test(pattern)
  try {
    return new RegExpParser().parsePattern(pattern, 0, pattern.length, { unicode })
  } catch (error) {
    throw new Unenforceable(`its 'pattern' cannot be read: ${messageOf(error)}`)
  }
}

/** Of the shortest or the longest match. */
function lengthOf(elements: readonly AST.Element[], end: 'min' | 'max'): number {
  const lengths = elements.map((element) => {
    if (element.type === 'Quantifier') return element[end] * lengthOf([element.element], end) || 0
    if (element.type !== 'Group' && element.type !== 'CapturingGroup') return 1
    return Math[end](...element.alternatives.map((alternative) => lengthOf(alternative.elements, end)))
  })
  return lengths.reduce((sum, length) => sum + length, 0)
}

function sequence(rules: Rules, elements: readonly AST.Element[]): string {
  return elements.map((element) => elementRule(rules, element)).join(' ') || '""'
}

function elementRule(rules: Rules, element: AST.Element): string {
  if (element.type === 'Quantifier') {
    // llama.cpp follows every way to match at once, and such a part has so many that it would stall the batch.
    if (element.max > 1 && lengthOf([element.element], 'min') === 0) {
      throw new Unenforceable(`its 'pattern' repeats ${element.element.raw}, which may be empty`)
    }
    return rules.repeat(elementRule(rules, element.element), element.min, element.max)
  }
  if (element.type === 'CapturingGroup' || (element.type === 'Group' && !element.modifiers)) {
    return rules.add(element.alternatives.map(({ elements }) => sequence(rules, elements)).join(' | '))
  }
  return characterRule(rules, rangesOf(element))
}

function rangesOf(node: AST.Element | AST.CharacterClassElement): Ranges {
  // Python takes an escaped letter such as `\Z` for an anchor, and JavaScript for the letter.
  if (node.type === 'Character' && !/^\\[AZz]$/.test(node.raw)) return [[node.value, node.value]]
  if (node.type === 'CharacterClassRange') return [[node.min.value, node.max.value]]
  if (node.type === 'CharacterSet' && node.kind === 'any') return without(EVERYTHING, LINE_ENDS)
  const negated = (inner: Ranges, negate: boolean) => (negate ? without(EVERYTHING, inner) : inner)
  if (node.type === 'CharacterSet' && node.kind !== 'property') return negated(CLASSES[node.kind], node.negate)
  if (node.type === 'CharacterClass') return negated(node.elements.flatMap(rangesOf), node.negate)
  throw new Unenforceable(`its 'pattern' has ${node.raw}, which a grammar cannot express`)
}

function without(all: Ranges, removed: Ranges): Ranges {
  let left = all
  for (const [from, to] of removed) {
    left = left
      .flatMap(([first, last]) => [
        [first, Math.min(last, from - 1)] as const,
        [Math.max(first, to + 1), last] as const,
      ])
      .filter(([first, last]) => first <= last)
  }
  return left
}

/** One of these characters, as JSON writes it. Of the control characters, only those with a short escape are offered. */
function characterRule(rules: Rules, allowed: Ranges): string {
  const plain = without(allowed, [...MUST_ESCAPE, ...SURROGATES])
  const alternatives = [...'"\\\b\f\n\r\t']
    .filter((character) =>
      allowed.some(([first, last]) => first <= character.charCodeAt(0) && character.charCodeAt(0) <= last),
    )
    .map((character) => literal(JSON.stringify(character).slice(1, -1)))
  if (plain.length > 0) alternatives.push(`[${plain.map((range) => range.map(escaped).join('-')).join('')}]`)
  if (alternatives.length === 0)
    throw new Unenforceable("its 'pattern' needs a control character, or can match nothing")
  return rules.add(alternatives.join(' | '))
}
