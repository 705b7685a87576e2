// An explanation as a table, with a bar for each step on the request's timeline.
import type { ExplainedCall, Explanation } from '@consort/protocol'
import { table } from '../format.ts'
import { groupBy } from '../group-by.ts'
import { printable, type Paint } from '../terminal.ts'

const BAR_CELLS = 24
const HEADINGS = ['step', 'device', 'batch', 'queue ms', 'compute ms']
const TEXT_COLUMNS = [0, 1]
const TENSOR_HEADINGS = ['step', '', 'tensor', 'place', 'bytes']
const MARKS = { idle: ' ', open: '─', waiting: '░', computing: '█' }

/** The calls that one step made: several for a stream's items, or for pieces. */
interface Row {
  readonly depth: number
  readonly calls: readonly ExplainedCall[]
}

export function formatExplanation(explanation: Explanation, paint: Paint): string {
  const totalUs = Math.max(explanation.end_us, 1)
  const rows = rowsOf([explanation], 0)
  const [heading, ...lines] = table(HEADINGS, rows.map(cellsOf), TEXT_COLUMNS)
  const leaves = rows.filter(({ depth, calls }) => depth > 0 && calls.every((call) => call.calls.length === 0))
  const [slowest] = leaves.length > 1 ? leaves.toSorted((a, b) => sum(b, 'compute_us') - sum(a, 'compute_us')) : []

  const body = rows.map((row, at) => {
    const notes = new Set(
      row.calls.flatMap(({ note, error }) => (error ? paint.red('failed') : note ? printable(note) : [])),
    )
    if (row === slowest) notes.add(paint.yellow('slowest'))
    return `${lines[at]}  ${paint.cyan(barOf(row, totalUs))}  ${[...notes].join(', ')}`.trimEnd()
  })
  const { omitted_calls: omitted } = explanation
  const legend = `${MARKS.waiting} waiting  ${MARKS.computing} computing`
  const foot = `${milliseconds(totalUs)} ms in all${omitted > 0 ? `; ${omitted} more calls are not counted` : ''}`
  return [paint.dim(`${heading}  ${legend}`), ...body, foot, ...tensorLines(explanation, rows, paint)].join('\n')
}

/** A second table, for a request that has used a GPU. */
function tensorLines(explanation: Explanation, rows: readonly Row[], paint: Paint): string[] {
  const { uploaded_bytes: uploaded, downloaded_bytes: downloaded = 0 } = explanation
  if (uploaded === undefined) return []
  const hasTensors = ({ inputs, outputs, copies, calls }: ExplainedCall): boolean =>
    Boolean(inputs ?? outputs ?? copies) || calls.some(hasTensors)
  const cells = rows.filter(({ calls }) => calls.some(hasTensors)).flatMap(tensorCellsOf)
  const [heading, ...lines] = table(TENSOR_HEADINGS, cells, [0, 1, 2, 3])
  const body = lines.map((line, at) => (cells[at]![1]!.startsWith('copy') ? paint.yellow(line) : line))
  return ['', paint.dim(heading), ...body, `${grouped(uploaded)} bytes uploaded, ${grouped(downloaded)} downloaded`]
}

/** An ensemble that has copied nothing itself still gets a line, under which its steps are indented. */
function tensorCellsOf(row: Row): string[][] {
  const placed = (role: 'input' | 'output') =>
    groupBy(
      row.calls.flatMap((call) => call[`${role}s`] ?? []),
      ({ name, place }) => `${place} ${name}`,
    ).map((same) => [role, same[0]!.name, same[0]!.place, bytesOf(same)])
  const copies = groupBy(
    row.calls.flatMap((call) => call.copies ?? []),
    ({ tensor = '', from, to }) => `${from} ${to} ${tensor}`,
  ).map((same) => {
    const { tensor = '(rows)', from, to } = same[0]!
    const count = same.reduce((total, copy) => total + copy.count, 0)
    return [
      count > 1 ? `copy ×${count}` : 'copy',
      tensor,
      from === to ? `within ${to}` : `${from} → ${to}`,
      bytesOf(same),
    ]
  })
  const [first = ['', '', '', ''], ...others] = [...placed('input'), ...copies, ...placed('output')]
  return [[nameOf(row), ...first], ...others.map((cells) => ['', ...cells])].map((cells) => cells.map(printable))
}

function bytesOf(items: readonly { readonly bytes: number }[]): string {
  return grouped(items.reduce((total, { bytes }) => total + bytes, 0))
}

function grouped(count: number): string {
  return count.toLocaleString('en')
}

function rowsOf(siblings: readonly ExplainedCall[], depth: number): Row[] {
  return groupBy(siblings, ({ step, model }) => `${step} ${model}`).flatMap((calls) => [
    { depth, calls },
    ...rowsOf(
      calls.flatMap((call) => call.calls),
      depth + 1,
    ),
  ])
}

function nameOf({ depth, calls }: Row): string {
  const { step, model } = calls[0]!
  return `${'  '.repeat(depth)}${step ? `${step} ` : ''}${model}${calls.length > 1 ? ` ×${calls.length}` : ''}`
}

function cellsOf(row: Row): string[] {
  const { calls } = row
  const devices = new Set(calls.flatMap(({ device }) => device ?? []))
  const batches = [...new Set(calls.flatMap((call) => call.batch_size ?? []))].sort((a, b) => a - b)
  const batch = batches.length > 1 ? `${batches[0]}-${batches.at(-1)}` : batches.join()
  const times = [sum(row, 'queue_us'), sum(row, 'compute_us')].map(milliseconds)
  return [nameOf(row), [...devices].join(), batch, ...times].map(printable)
}

/** Only a call's waits in all are known, so they are drawn first. An ensemble has no work of its own to draw. */
function barOf({ calls }: Row, totalUs: number): string {
  const cells = Array<string>(BAR_CELLS).fill(MARKS.idle)
  const draw = (mark: string, fromUs: number, toUs: number): void => {
    const from = Math.min(Math.floor((fromUs / totalUs) * BAR_CELLS), BAR_CELLS - 1)
    if (toUs > fromUs) cells.fill(mark, from, Math.max(Math.round((toUs / totalUs) * BAR_CELLS), from + 1))
  }
  for (const call of calls) draw(MARKS.open, call.start_us, call.end_us)
  for (const call of calls) draw(MARKS.waiting, call.start_us, call.start_us + call.queue_us)
  for (const { device, start_us, queue_us, compute_us } of calls) {
    if (device) draw(MARKS.computing, start_us + queue_us, start_us + queue_us + compute_us)
  }
  return cells.join('')
}

function sum({ calls }: Row, field: 'queue_us' | 'compute_us'): number {
  return calls.reduce((total, call) => total + call[field], 0)
}

function milliseconds(us: number): string {
  return (us / 1000).toFixed(2)
}
