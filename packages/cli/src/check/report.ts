// What `check` finds, in the form that --json writes. docs/check.md promises this shape.
import { isAbsolute, relative } from 'node:path'
import type { Finding, InspectedModel } from '@consort/runtime'

export interface Entry {
  readonly severity: Finding['severity']
  readonly code: string | null
  readonly model: string | null
  readonly file: string | null
  readonly line: number | null
  readonly column: number | null
  readonly step: number | null
  readonly tensor: string | null
  readonly message: string
  readonly fix: string | null
}

export interface CheckReport {
  readonly ok: boolean
  readonly errors: number
  readonly warnings: number
  readonly models: readonly Pick<InspectedModel, 'name' | 'state' | 'versions'>[]
  readonly diagnostics: readonly Entry[]
}

/** A server's log has one line for each problem, so many messages end in their advice. */
const ADVICE = /; ((?:did you mean|are key and|if|use|run|fill|save|type|give|cast|loop|choose|add|write|remove) .*)$/s

export function toEntry(finding: Pick<Finding, 'severity' | 'message'> & Partial<Finding>): Entry {
  const { severity, code, model, file, line, column, step, tensor, message, fix } = finding
  const advice = ADVICE.exec(message)
  return {
    severity,
    code: code ?? null,
    model: model ?? null,
    file: file === undefined ? null : nearby(file),
    line: line ?? null,
    column: column ?? null,
    step: step ?? null,
    tensor: tensor ?? null,
    message: message.slice(0, advice?.index),
    fix: advice?.[1] ?? fix ?? null,
  }
}

export function toReport(
  models: readonly InspectedModel[],
  diagnostics: readonly Entry[],
  strict = false,
): CheckReport {
  const count = (wanted: Entry['severity']) => diagnostics.filter(({ severity }) => severity === wanted).length
  const [errors, warnings] = [count('error'), count('warning')]
  return {
    ok: errors === 0 && !(strict && warnings > 0),
    errors,
    warnings,
    models: models.map(({ name, state, versions }) => ({ name, state, versions })),
    diagnostics,
  }
}

/** From the working directory, if it is inside it. */
function nearby(file: string): string {
  const path = relative('.', file)
  return path.startsWith('..') || isAbsolute(path) ? file : path || '.'
}
