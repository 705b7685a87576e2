// A line of a config, and where to point beneath it.
import stringWidth from 'string-width'
import { printable } from '../terminal.ts'

/** A generated config may be one long line. */
const MOST_BEFORE = 72
const MOST_AFTER = 100
const TOKEN = /^(?:"[^"]*"|'[^']*'|[\p{L}\p{N}_.+-]+|.)/u

export interface Excerpt {
  readonly source: string
  /** Both in a terminal's cells. */
  readonly indent: number
  readonly width: number
}

/** Lines and columns count from 1, and columns in UTF-16 units. */
export function excerptOf(text: string, line: number, column: number): Excerpt {
  const whole = text.split(/\r\n?|\n/, line)[line - 1] ?? ''
  const [head, tail] = [[...whole.slice(0, column - 1)], [...whole.slice(column - 1).trimEnd()]]
  const before = shown(head.length > MOST_BEFORE ? `…${head.slice(-MOST_BEFORE / 2).join('')}` : head.join(''))
  const after = tail.length > MOST_AFTER ? `${tail.slice(0, MOST_AFTER / 2).join('')}…` : tail.join('')
  const width = stringWidth(shown(TOKEN.exec(after)?.[0] ?? ''))
  return { source: before + shown(after), indent: stringWidth(before), width: Math.max(1, width) }
}

/** A tab's width depends on where it stands, which the line's number would shift. */
function shown(text: string): string {
  return printable(text).replaceAll('\t', '    ')
}
