// Outputs for a person: short, and with text as text.
import { isUtf8 } from 'node:buffer'
import type { Tensor } from '@consort/tensor'
import { typeOf } from '../format.ts'
import { elementsOf, isFloat, shortest } from '../inputs/elements.ts'
import { printable, type Paint } from '../terminal.ts'

/** A longer run shows only its ends. */
const MOST_IN_ROW = 16
const MOST_ROWS = 10
const MOST_TEXTS = 40
const MOST_CHARACTERS = 4000
const SHOWN_BYTES = 8

/** A heading, and under it a line for each row of numbers or each text. */
export function formatTensor(name: string, tensor: Tensor, paint: Paint): string {
  const cell = cellReader(tensor, (text) => text)
  const heading = `${paint.bold(printable(name))}  ${paint.dim(typeOf(tensor))}`
  const { length } = tensor.data
  if (length === 0) return heading
  if (tensor.datatype === 'BYTES') return indent(heading, ends(length, MOST_TEXTS, cell))
  const width = tensor.shape.at(-1) ?? 1
  const rows = ends(length / width, MOST_ROWS, (row) =>
    ends(width, MOST_IN_ROW, (at) => cell(row * width + at)).join(' '),
  )
  return indent(heading, rows)
}

/** A line for each class, best first, and an empty one between rows. */
export function formatClasses(name: string, { shape, data }: Tensor<'BYTES'>, paint: Paint): string {
  const width = shape.at(-1) ?? 1
  const classes = data.map((element) => printable(Buffer.from(element).toString()).split(':'))
  const widest = (part: number) => classes.reduce((most, parts) => Math.max(most, parts[part]?.length ?? 0), 0)
  const [scoreWidth, indexWidth] = [widest(0), widest(1)]
  const lines = classes.flatMap(([score = '', index = '', ...label], at) => {
    const line = `${score.padStart(scoreWidth)}  ${index.padStart(indexWidth)}  ${label.join(':')}`.trimEnd()
    return at > 0 && at % width === 0 ? ['', line] : line
  })
  return indent(`${paint.bold(printable(name))}  ${paint.dim(`top ${width}`)}`, lines)
}

/** One line for an item of a stream. Text is quoted, since a token's spaces matter. */
export function formatItem(outputs: Readonly<Record<string, Tensor>>, paint: Paint): string {
  const parts = Object.entries(outputs).map(([name, tensor]) => {
    const cells = ends(tensor.data.length, MOST_IN_ROW, cellReader(tensor, JSON.stringify)).join(' ')
    return `${paint.bold(printable(name))} ${paint.dim(typeOf(tensor))} ${cells}`
  })
  return parts.join('   ')
}

function cellReader(tensor: Tensor, quote: (text: string) => string): (index: number) => string {
  const { datatype } = tensor
  const elements = elementsOf(tensor)
  return (index) => {
    const element = elements[index]
    if (element instanceof Uint8Array) return formatBytes(Buffer.from(element), quote)
    if (datatype === 'BOOL') return String(element !== 0)
    return String(isFloat(datatype) ? shortest(datatype, element as number) : element)
  }
}

function formatBytes(bytes: Buffer, quote: (text: string) => string): string {
  if (!isUtf8(bytes)) {
    return `<${bytes.length} bytes: ${bytes.toString('hex', 0, SHOWN_BYTES)}${bytes.length > SHOWN_BYTES ? '…' : ''}>`
  }
  const text = bytes.toString()
  const rest = text.length > MOST_CHARACTERS ? `… (${bytes.length} bytes in all)` : ''
  return text === '' ? '""' : printable(quote(text.slice(0, MOST_CHARACTERS))) + rest
}

function ends(count: number, most: number, show: (index: number) => string): string[] {
  const run = (start: number, length: number) => Array.from({ length }, (_, index) => show(start + index))
  if (count <= most) return run(0, count)
  const kept = Math.ceil(most / 4)
  return [...run(0, kept), '…', ...run(count - kept, kept)]
}

function indent(heading: string, lines: readonly string[]): string {
  return [heading, ...lines.map((line) => line.replace(/^(?=.)/gm, '  '))].join('\n')
}
