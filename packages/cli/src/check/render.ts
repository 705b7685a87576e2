// A report as a compiler would write it.
import { listed } from '../format.ts'
import { printable, type Paint } from '../terminal.ts'
import { familyOf } from './allow.ts'
import { excerptOf } from './excerpt.ts'
import type { CheckReport, Entry } from './report.ts'

const COLOURS = { error: 'red', warning: 'yellow', note: 'cyan' } as const
/** With more warnings of a family than this, only the first is shown in full. */
const MOST_OF_A_FAMILY = 3
const MOST_NAMED = 4

export interface View {
  readonly paint: Paint
  /** A model's config. */
  textOf(model: string): string | undefined
}

/** Errors come last, next to the summary, where they are still on the screen. */
export function renderReport(report: CheckReport, view: View, showsAll: boolean): string {
  const { diagnostics } = report
  const families = new Map<string, Entry[]>()
  for (const entry of diagnostics.filter(({ code }) => code)) {
    const family = familyOf(entry.code!)
    if (!families.get(family)?.push(entry)) families.set(family, [entry])
  }
  const blocks = (['note', 'warning', 'error'] as const).flatMap((wanted) =>
    diagnostics
      .filter(({ severity }) => severity === wanted)
      .flatMap((entry) => {
        const alike = showsAll || !entry.code ? [] : families.get(familyOf(entry.code))!
        if (alike.length <= MOST_OF_A_FAMILY) return renderEntry(entry, view)
        if (entry !== alike[0]) return []
        const others = alike.slice(1).map(({ model }) => model!)
        const more = `and ${others.length} more in ${listed(others, MOST_NAMED)}`
        const flags = `--all shows them, and --allow ${familyOf(entry.code!)} hides them`
        return renderEntry(entry, view, [more, flags])
      }),
  )
  return [...blocks, summary(report, view.paint)].join('\n\n')
}

export function renderEntry(entry: Entry, { paint, textOf }: View, more: readonly string[] = []): string {
  const { severity, code, model, file, line, column, message, fix } = entry
  const colour = paint[COLOURS[severity]]
  const place = printable([file, line, column].filter((part) => part !== null).join(':'))
  const label = colour(code ? `${severity}[${code}]` : severity)
  const lines = [`${place && `${paint.bold(place)}: `}${label}: ${printable(message)}`]

  const margin = ' '.repeat(String(line ?? '').length + 2)
  const text = model === null ? undefined : textOf(model)
  if (text !== undefined && line !== null) {
    const { source, indent, width } = excerptOf(text, line, column ?? 1)
    lines.push(
      `${paint.dim(` ${line} |`)} ${source}`,
      `${margin}${paint.dim('|')} ${' '.repeat(indent)}${colour('^'.repeat(width))}`,
    )
  }
  if (fix) lines.push(`${margin}${paint.green('fix:')} ${printable(fix)}`)
  for (const remark of more) lines.push(margin + paint.dim(printable(remark)))
  return lines.join('\n')
}

function summary({ ok, errors, warnings, models }: CheckReport, paint: Paint): string {
  const inState = (wanted: string, label: string) => {
    const names = models.filter(({ state }) => state === wanted).map(({ name }) => name)
    return names.length > 0 ? [`${label}: ${printable(listed(names, MOST_NAMED))}`] : []
  }
  const total = `${counted(models.length, 'model')}: ${counted(errors, 'error')}, ${counted(warnings, 'warning')}`
  return [
    ...inState('blocked', 'Cannot load until their steps do'),
    ...inState('uncertain', 'Checked only in part'),
    (ok ? paint.green : paint.red)(total),
  ].join('\n')
}

function counted(count: number, noun: string): string {
  return `${count || 'no'} ${noun}${count === 1 ? '' : 's'}`
}
