import type { WarningCode } from './warning-codes.ts'

/** Something wrong with a model, and where. */
export interface Diagnostic {
  readonly severity: 'error' | 'warning'
  readonly model: string
  /** The config file, or the model's folder when it has none. */
  readonly file: string
  /** From 1. */
  readonly line?: number
  readonly column?: number
  /** The step's place in the file, from 1. */
  readonly step?: number
  readonly tensor?: string
  /** The cause, in words that name the step and the tensor. */
  readonly message: string
  /** Every warning has one. */
  readonly code?: WarningCode
  /** What to do, where the message may not tell. */
  readonly fix?: string
}

export function formatDiagnostic({ severity, model, file, line, column, message }: Diagnostic): string {
  const place = [file, line, column].filter((part) => part !== undefined).join(':')
  return `${place}: ${severity}: model '${model}': ${message}`
}
