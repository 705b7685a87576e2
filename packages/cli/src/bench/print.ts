// A report as text.
import { formatShape } from '@consort/tensor'
import { table } from '../format.ts'
import { printable, type Paint } from '../terminal.ts'
import { CLIENT_BOUND } from './notes.ts'
import type { Figures, Level, Report } from './report.ts'

export function formatReport(report: Report, paint: Paint): string {
  const inputs = report.inputs.map(({ name, datatype, shape }) => `${name} ${datatype} ${formatShape(shape)}`)
  const title = [`${paint.bold(printable(report.model))}, version ${report.version}: ${printable(inputs.join(', '))}`]
  if (report.different_requests > 1) {
    title.push(
      `${report.different_requests} requests took turns, with random values and, where those are free, lengths.`,
    )
  }
  if (report.same_answer) title.push('The ensemble and sequential calls to its steps gave the same answer.')
  const withSteps = report.levels.findLast(({ steps }) => steps.length > 0)
  return [
    title,
    report.levels.length > 0 ? rates(report, paint) : ['Nothing was measured.'],
    errors(report).map(paint.red),
    withSteps ? steps(withSteps, paint) : [],
    withSteps ? verdict(withSteps, paint) : [],
    report.notes.map(({ message }) => `${paint.yellow('note:')} ${printable(message)}`),
  ]
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n')
}

function waysOf({ ensemble }: Report, { direct, sequential }: Level): [name: string, figures: Figures][] {
  const first: [string, Figures] = [ensemble ? 'ensemble' : 'model', direct]
  return sequential ? [first, ['sequential', sequential]] : [first]
}

function rates(report: Report, paint: Paint): string[] {
  const to = report.unit === 'items' ? 'first item ' : ''
  const ratio = report.levels.some(({ sequential }) => sequential) ? ['ratio'] : []
  const rows = report.levels.flatMap((level) =>
    waysOf(report, level).map(([name, figures], index) => [
      index === 0 ? String(level.concurrency) : '',
      name,
      figure(figures.per_second) + (figures.client_busy > CLIENT_BOUND ? '*' : ' '),
      figure(figures.p50_ms),
      figure(figures.p99_ms),
      whole(figures.failed),
      index === 0 ? (level.ratio?.toFixed(2) ?? '-') : '',
    ]),
  )
  const head = ['concurrency', 'calls', `${report.unit}/s `, `${to}p50 ms`, 'p99 ms', 'errors', ...ratio]
  const [heading, ...lines] = table(head, rows, [1])
  return [paint.dim(heading), ...lines]
}

function errors(report: Report): string[] {
  return report.levels.flatMap((level) =>
    waysOf(report, level).flatMap(([name, { errors }]) =>
      errors.map(
        ({ message, count }) => `${whole(count)} failed (${name}, ${level.concurrency} at once): ${printable(message)}`,
      ),
    ),
  )
}

function steps({ concurrency, steps }: Level, paint: Paint): string[] {
  const rows = steps.map((step) => [
    step.step || '-',
    printable(step.model),
    whole(step.calls),
    figure(step.queue_ms),
    figure(step.compute_ms),
    step.mean_batch?.toFixed(1) ?? '-',
    `${Math.round(100 * step.share)}%`,
  ])
  const head = ['step', 'model', 'calls', 'queue ms', 'compute ms', 'mean batch', 'share']
  const [heading, ...lines] = table(head, rows, [0, 1])
  return [`In the server, at concurrency ${concurrency}:`, paint.dim(heading), ...lines]
}

function verdict({ slowest }: Level, paint: Paint): string[] {
  if (!slowest) return []
  const hint = printable(slowest.hint)
  return slowest.step ? [paint.bold(`Slowest: step ${slowest.step} ('${printable(slowest.model)}')`), hint] : [hint]
}

/** About three significant digits. */
function figure(value: number | null): string {
  if (value === null) return '-'
  return value >= 100 ? whole(value) : value.toFixed(value < 1 ? 3 : value < 10 ? 2 : 1)
}

function whole(count: number): string {
  return Math.round(count).toLocaleString('en-US')
}
