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
    /[^\S\r\n]+|(?:#|\/\/)[^\r\n]*/,
    /(?<mark>[{}<>[\]:,;])/,
    // Up to a quote after an even number of backslashes. Matching each escape would overflow on a long string.
    /(?<string>(?<quote>["'])[^\r\n]*?(?<!\\)(?:\\\\)*\k<quote>)/,
    /(?<word>\$\{\w*\}|(?:-[ \t]*)?[^\s{}<>[\]:,;#"'/]+|\/)/,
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
    if (match === null) throw new TextError({ line, column }, 'this string has no closing quote on its line')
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
