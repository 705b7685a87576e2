// Phrases and tables that several commands print.
import { formatShape, type Shape } from '@consort/tensor'

export function typeOf({ datatype, shape }: { readonly datatype: string; readonly shape: Shape }): string {
  return `${datatype} ${formatShape(shape)}`
}

/** Each name once, and an ellipsis for those past the first `most`. */
export function listed(all: readonly string[], most: number): string {
  const names = [...new Set(all)]
  return names.slice(0, most).join(', ') + (names.length > most ? ', …' : '')
}

/** A line for the head, and one for each row. The head's columns are set to the right, but for those in `left`. */
export function table(
  head: readonly string[],
  rows: readonly string[][],
  left: readonly number[],
): [head: string, ...rows: string[]] {
  const widths = head.map((heading, column) => Math.max(heading.length, ...rows.map((row) => row[column]!.length)))
  const line = (cells: readonly string[]) =>
    widths
      .map((width, column) => (left.includes(column) ? cells[column]!.padEnd(width) : cells[column]!.padStart(width)))
      .join('  ')
      .trimEnd()
  return [line(head), ...rows.map(line)]
}

export function progressText(file: string, receivedBytes: number, totalBytes: number): string {
  return `${file}: ${Math.ceil(receivedBytes / 1e6)} of ${Math.ceil(totalBytes / 1e6)} MB`
}
