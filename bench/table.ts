import type { Sample } from './measure.ts'

/** A heading and the column's width, which is negative for text that is set to the left. */
export type Column = readonly [heading: string, width: number]

export const SAMPLE_COLUMNS: readonly Column[] = [
  ['per second', 10],
  ['p50 ms', 8],
  ['p99 ms', 8],
]

export function sampleCells({ perSecond, p50Ms, p99Ms }: Sample): string[] {
  const milliseconds = (value: number) => value.toFixed(value < 1 ? 3 : value < 100 ? 2 : 0)
  return [perSecond < 100 ? perSecond.toFixed(1) : whole(perSecond), milliseconds(p50Ms), milliseconds(p99Ms)]
}

/** Empty if there is no other. */
export function ratioCell(sample: Sample, other: Sample | undefined): string {
  return other ? (sample.perSecond / other.perSecond).toFixed(2) : ''
}

export function mebibytes(bytes: number): string {
  return fixed(bytes / 2 ** 20, 1)
}

/** Like `whole`, it gives a dash for what could not be measured. */
export function fixed(value: number, digits: number): string {
  return Number.isNaN(value) ? '-' : value.toFixed(digits)
}

export function whole(count: number): string {
  return Number.isNaN(count) ? '-' : Math.round(count).toLocaleString('en-US')
}

/** Prints the head of a table. The function returned prints a row, so that each appears as soon as it is measured. */
export function startTable(title: string, columns: readonly Column[]): (...cells: (string | number)[]) => void {
  const printRow = (...cells: (string | number)[]) => {
    const padded = columns.map(([, width], index) => {
      const text = String(cells[index] ?? '')
      return width < 0 ? text.padEnd(-width) : text.padStart(width)
    })
    console.log(padded.join('  ').trimEnd())
  }
  console.log(`\n${title}`)
  printRow(...columns.map(([heading]) => heading))
  return printRow
}
