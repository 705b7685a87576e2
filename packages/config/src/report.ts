import type { Diagnostic } from './diagnostic.ts'
import { stepIndexOf } from './subject.ts'
import type { Path, Places } from './text/places.ts'
import type { Position } from './text/tokens.ts'
import type { WarningCode } from './warning-codes.ts'

export interface Origin {
  readonly model: string
  readonly file: string
  readonly places: Places
}

export interface Detail {
  readonly tensor?: string | undefined
  /** Where it is not the place of the field. */
  readonly position?: Position | undefined
  readonly code?: WarningCode | undefined
  readonly fix?: string | undefined
}

export function diagnose(
  { model, file, places }: Origin,
  severity: Diagnostic['severity'],
  path: Path,
  message: string,
  { tensor, code, fix, position = places.nearest(path) }: Detail = {},
): Diagnostic {
  const step = stepIndexOf(path)
  return {
    severity,
    model,
    file,
    ...(position && { line: position.line, column: position.column }),
    ...(step !== undefined && { step: step + 1 }),
    ...(tensor && { tensor }),
    message,
    ...(code && { code }),
    ...(fix && { fix }),
  }
}

/** Gathers what is wrong with one model, so that checks carry on after an error. */
export class Report {
  readonly #origin: Origin
  readonly #found: Diagnostic[] = []
  errorCount = 0

  constructor(origin: Origin) {
    this.#origin = origin
  }

  get places(): Places {
    return this.#origin.places
  }

  /** In the order of the file. */
  get diagnostics(): Diagnostic[] {
    return this.#found.toSorted((a, b) => (a.line ?? 0) - (b.line ?? 0))
  }

  error(path: Path, message: string, detail?: Detail): void {
    this.errorCount++
    this.#found.push(diagnose(this.#origin, 'error', path, message, detail))
  }

  warning(code: WarningCode, path: Path, message: string, detail?: Detail): void {
    this.#found.push(diagnose(this.#origin, 'warning', path, message, { ...detail, code }))
  }
}

export function quoteAll(names: readonly string[]): string {
  return names.map((name) => `'${name}'`).join(', ')
}
