import { printable, type Paint } from '../terminal.ts'

/** A warning is about what only some models need. */
export type Severity = 'warning' | 'failed'

export type Finding = { readonly name: string; readonly detail: string } & (
  { readonly status: 'ok' } | { readonly status: Severity; readonly fix: string }
)

export function formatGiB(bytes: number): string {
  return `${Number((bytes / 2 ** 30).toFixed(2))} GiB`
}

export function formatFindings(findings: readonly Finding[], paint: Paint): string {
  const colours = { ok: paint.green, warning: paint.yellow, failed: paint.red }
  const nameWidth = Math.max(...findings.map(({ name }) => name.length)) + 2
  const statusWidth = 'warning  '.length
  const lines = findings.map((finding) => {
    const { name, status, detail } = finding
    const text = finding.status === 'ok' ? detail : `${detail}\nfix: ${finding.fix}`
    const indented = printable(text).replaceAll('\n', `\n${' '.repeat(statusWidth + nameWidth)}`)
    return colours[status](status.padEnd(statusWidth)) + paint.bold(name.padEnd(nameWidth)) + indented
  })
  return lines.join('\n')
}
