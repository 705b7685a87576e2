import { CURLY_QUOTE, FILL_IN } from './hints.ts'

export interface Position {
  /** From 1. */
  readonly line: number
  readonly column: number
}

export interface Token extends Position {
  /** A word is anything unquoted: a name, a number or a mistake. Strings keep their quotes and escapes. */
  readonly kind: 'mark' | 'word' | 'string' | 'end'
  readonly text: string
}

export class TextError extends Error {
  readonly position: Position

  constructor(position: Position, message: string) {
    super(message)
    this.position = position
  }
}

// `\s` takes in a byte-order mark and non-breaking spaces. A template's `${placeholder}` is kept whole for messages.
const TOKEN = new RegExp(
  [
    /(?<newline>\r\n?|\n)/,
    /[^\S\r\n]+|[\u200B\u2060]|(?:#|\/\/)[^\r\n]*/,
    /(?<mark>[{}<>[\]:,;])/,
    // Up to a quote after an even number of backslashes. Matching each escape would overflow on a long string.
    /(?<string>(?<quote>["'])[^\r\n]*?(?<!\\)(?:\\\\)*\k<quote>)/,
    /(?<word>\$\{[^\s{}]{0,128}\}|(?:-[ \t]*)?[^\s\u200B\u2060{}<>[\]:,;#"'/]+|\/)/,
  ]
    .map((part) => part.source)
    .join('|'),
  'y',
)

/** Splits protobuf text into tokens, of which the last is `end`. */
export function tokenize(text: string): Token[] {
  const tokens: Token[] = []
  let offset = text.startsWith('\uFEFF') ? 1 : 0
  let line = 1
  let lineStart = offset
  while (offset < text.length) {
    const column = offset - lineStart + 1
    TOKEN.lastIndex = offset
    const match = TOKEN.exec(text)
    if (match === null || CURLY_QUOTE.test(match.groups!.word ?? ''))
      throw quoteError(text, lineStart, { line, column })
    if (text.startsWith('{{', offset)) throw new TextError({ line, column }, `found '{{'; ${FILL_IN}`)
    offset = TOKEN.lastIndex
    const { newline, mark, string, word } = match.groups!
    const control = word?.match(/(?!\t)\p{Cc}/u)?.[0].charCodeAt(0)
    if (control !== undefined) {
      throw new TextError({ line, column }, `control character ${control} found: the file must be plain UTF-8 text`)
    }
    if (newline !== undefined) {
      line++
      lineStart = offset
    } else if (mark ?? string ?? word) {
      tokens.push({ kind: mark ? 'mark' : string ? 'string' : 'word', text: match[0], line, column })
    }
  }
  tokens.push({ kind: 'end', text: '', line, column: offset - lineStart + 1 })
  return tokens
}

/** A curly quote that closes a string puts the rest of its line out of step, so the first on the line is blamed. */
function quoteError(text: string, lineStart: number, position: Position): TextError {
  const at = text
    .slice(lineStart)
    .split(/[\r\n]/, 1)[0]!
    .search(CURLY_QUOTE)
  if (at === -1) return new TextError(position, 'this string has no closing quote on its line')
  return new TextError(
    { ...position, column: at + 1 },
    `${text[lineStart + at]} is a curly quote; type a straight one, "`,
  )
}
