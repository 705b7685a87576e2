// Numbers as people type them, and as NumPy or a spreadsheet saves them.
import { invalidArgument } from '@consort/tensor'
import { fromNested, type Values } from './elements.ts'

const WORDS = new Map(Object.entries({ true: true, false: false, nan: NaN, inf: Infinity, '-inf': -Infinity }))
const BLANK_OR_COMMENT = /^([\s,;]*$|#)/
/** In `1,5;2,5` or `1,5 2,5` the commas may be decimal ones. */
const OTHER_SEPARATOR = /;|[^\s,]\s+[^\s,]/
const SHOWN_CHARACTERS = 40

/** A row on each line. A single row or column is a flat list. */
export function readTable(subject: string, text: string): Values {
  const lines = text.split(/\r\n?|\n/).map((line) => line.trim())
  const rows: unknown[][] = []
  for (const [index, line] of lines.entries()) {
    if (BLANK_OR_COMMENT.test(line)) continue
    const refuse = (problem: string): never => {
      throw invalidArgument(`${subject}${lines.length > 1 ? `, line ${index + 1}` : ''}: ${problem}`)
    }
    const row = line
      .split(/\s*[,;]\s*|\s+/)
      .map((cell) => readCell(cell) ?? refuse(`${JSON.stringify(cell.slice(0, SHOWN_CHARACTERS))} is not a number`))
    if (line.includes(',') && OTHER_SEPARATOR.test(line)) {
      refuse('commas are mixed with another separator; use one kind, and a point for decimals')
    }
    const width = (rows[0] ?? row).length
    if (row.length !== width) refuse(`the row has a length of ${row.length}, but the first has ${width}`)
    rows.push(row)
  }
  if (rows.length === 0) throw invalidArgument(`${subject} is empty; write [] for a tensor with no elements`)
  const cells = rows.map((row) => (row.length === 1 ? row[0] : row))
  return fromNested(subject, cells.length === 1 ? cells[0] : cells)
}

function readCell(written: string): number | bigint | boolean | undefined {
  const cell = written.replace(/^"(.*)"$/, '$1')
  if (/^[+-]?\d{16,}$/.test(cell)) return BigInt(cell)
  if (/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(cell) && Number.isFinite(Number(cell))) return Number(cell)
  return WORDS.get(cell.toLowerCase().replace('infinity', 'inf'))
}
