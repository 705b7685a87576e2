// Numbers as people type them, and as NumPy, pandas or a spreadsheet saves them.
import { invalidArgument, messageOf } from '@consort/tensor'
import { parse } from 'csv-parse/sync'
import { fromNested, type Values, type Warn } from './elements.ts'

export interface TableUse {
  /** Whether the input's shape leaves no doubt that rows of this many columns are meant. */
  expects(columns: number, rows: number): boolean
  readonly hasDecimals: boolean
  /** Whether the table is a file, and each of its lines can hold only one number. */
  readonly isColumn: boolean
  readonly warn: Warn
}

interface Line {
  readonly number: number
  readonly text: string
}

const WORDS = new Map(Object.entries({ true: true, false: false, nan: NaN, inf: Infinity, '-inf': -Infinity }))
const BLANK = /^[\s,;]*$/
/** A first line that tells Excel the separator. */
const SEPARATOR_LINE = /^sep=[,;\t]$/i
/** What a spreadsheet writes for a formula that failed, in any language: `#N/A`, `#DIV/0!`, `#WERT!`. */
const CELL_ERROR = /^#(N\/[A-Z]|NV|[\p{Lu}¡¿/0_]+[!?])(?=$|[\s,;])/u
/** What other programs write for a missing number, and so no column's name. */
const MISSING = /^(n\/?a|null|none|nil|<na>)$/i
/** Such as `1,5` or `1,000,000`. */
const ONE_NUMBER = /^[+-]?(\d+,\d+(e[+-]?\d+)?|\d{1,3}(,\d{3})+(\.\d+)?|\d{1,3}(\.\d{3})+,\d+)$/i
const COMMA_FIX = 'write decimals with a point, and no comma between thousands'
const SHOWN_CHARACTERS = 40

/** A row on each line, perhaps below a header. A single row or column is a flat list. */
export function readTable(subject: string, text: string, use: TableUse): Values {
  const all = text.split(/\r\n?|\n/).map((text, index) => ({ number: index + 1, text }))
  const lines = all.filter(({ text }) => !BLANK.test(text) && !SEPARATOR_LINE.test(text) && !isComment(text.trim()))
  if (lines.length === 0) throw invalidArgument(`${subject} is empty; write [] for a tensor with no elements`)
  const about = ({ number }: Line, problem: string) =>
    `${subject}${all.length > 1 ? `, line ${number}` : ''}: ${problem}`
  const refuse = (line: Line, problem: string): never => {
    throw invalidArgument(about(line, problem))
  }
  const cellsOf = (line: Line): string[] => {
    try {
      return splitLine(line.text)
    } catch (error) {
      return refuse(line, `its quotes cannot be read: ${messageOf(error).split(':')[0]}`)
    }
  }

  const top = cellsOf(lines[0]!)
  const header = lines.length > 1 && isHeader(top) ? lines.shift() : undefined
  // Names may have spaces in them, so a header with no other separator does not tell how many columns there are.
  const isSpaced = header && !/[,;\t]/.test(header.text) && !mayBeOneNumber(lines[0]!)
  const first = isSpaced ? cellsOf(lines[0]!) : top
  if (header && top[0] === '') {
    refuse(header, 'the first column has no name, so it may number the rows; remove it, as with index=False in pandas')
  }
  const rows = lines.map((line) => {
    const cells = cellsOf(line)
    if (header && cells.length > 1 && isHeader(cells))
      refuse(line, 'a table may have one row of names, and no title above it')
    const row = cells.map((cell) => readCell(cell) ?? refuse(line, describeCell(cell)))
    if (row.length === first.length) return row
    const comma = [line, lines[0]!].find(mayBeOneNumber)
    const lengths = `the row has a length of ${row.length}, but the ${header && !isSpaced ? 'header' : 'first'} has ${first.length}`
    return refuse(line, comma ? `${lengths}; if ${show(comma.text)} is one number, ${COMMA_FIX}` : lengths)
  })

  if (header) use.warn(about(header, `${show(header.text)} is taken for a header, and left out`))
  else if (lines.every((line) => isInDoubt(line, use)) && !use.expects(first.length, rows.length)) {
    const [line] = lines as [Line]
    const problem = `the comma in ${show(line.text)} makes it ${first.length} numbers; if it is one, ${COMMA_FIX}`
    if (use.isColumn) refuse(line, problem)
    use.warn(about(line, `${problem}; if not, put a space after the comma`))
  }
  const cells = rows.map((row) => (row.length === 1 ? row[0] : row))
  return fromNested(subject, cells.length === 1 ? cells[0] : cells)
}

/** A cell that is too narrow for its number is saved as `####`, which is no comment if numbers follow it. */
function isComment(line: string): boolean {
  return line.startsWith('#') && !CELL_ERROR.test(line) && !/^#{2,}[,;\t]\s*[-+.\d#]/.test(line)
}

/** Empty cells at its end are left out, since many programs end each cell with the separator. */
function splitLine(line: string): string[] {
  const unquoted = line.replace(/"[^"]*"/g, '').trim()
  const delimiter = [';', '\t', ','].find((mark) => unquoted.includes(mark) && !isSpacing(mark, unquoted))
  const spaced = delimiter ? line : line.trim().replace(/\s+/g, ' ')
  const options = { delimiter: delimiter ?? ' ', trim: delimiter !== undefined && delimiter !== '\t' }
  const cells = parse(spaced, options)[0]!
  return cells.slice(0, cells.findLastIndex((cell) => cell !== '') + 1 || 1).map((cell) => cell.trim())
}

/** Tabs only line the columns up if they follow commas or each other, or are mixed with spaces between numbers. */
function isSpacing(mark: string, line: string): boolean {
  return mark === '\t' && /,\s*\t|\t\t|\d +[-+.\d]/.test(line)
}

function isHeader(cells: readonly string[]): boolean {
  const isName = (cell: string) => /^[\p{L}_]/u.test(cell) && readCell(cell) === undefined && !MISSING.test(cell)
  return cells.some(isName) && cells.every((cell, at) => isName(cell) || (at === 0 && cell === ''))
}

function mayBeOneNumber({ text }: Line): boolean {
  return ONE_NUMBER.test(text.trim())
}

/** Integers have no decimals, and ids such as `101,102` are far more usual than thousands with no leading zero. */
function isInDoubt(line: Line, { hasDecimals, isColumn }: TableUse): boolean {
  if (!mayBeOneNumber(line)) return false
  return /,0\d/.test(line.text) || (hasDecimals && (isColumn || line.text.split(',').length === 2))
}

function describeCell(cell: string): string {
  if (cell === '') return 'a cell is empty; write nan for a missing number'
  if (ONE_NUMBER.test(cell)) return `${show(cell)} has a comma; ${COMMA_FIX}`
  if (/^[-+.\d]+([\s,]+[-+.\d]+)+$/.test(cell)) {
    return `${show(cell)} is not one number; use one kind of separator, such as commas, and a point for decimals`
  }
  return `${show(cell)} is not a number`
}

function show(text: string): string {
  return JSON.stringify(text.trim().slice(0, SHOWN_CHARACTERS))
}

function readCell(cell: string): number | bigint | boolean | undefined {
  if (/^[+-]?\d{16,}$/.test(cell)) return BigInt(cell)
  if (/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(cell) && Number.isFinite(Number(cell))) return Number(cell)
  return WORDS.get(cell.toLowerCase().replace('infinity', 'inf'))
}
