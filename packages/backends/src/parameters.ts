// A config's `parameters`, which are all strings.
import { parseCount, parseFlag } from '@consort/config'
import { JOB_SLOTS } from './pool/messages.ts'

export type ConfigParameters = Readonly<Record<string, string>>

/** A config parameter with a value that cannot be used. */
export class ParameterError extends Error {
  readonly parameter: string

  constructor(parameter: string, problem: string) {
    super(`parameter '${parameter}' ${problem}`)
    this.parameter = parameter
  }
}

export function countIn(
  parameters: ConfigParameters,
  name: string,
  fallback: number,
  least: number,
  most: number,
): number {
  const text = parameters[name]?.trim()
  const value = text === undefined ? fallback : parseCount(text, least, most)
  if (value !== undefined) return value
  throw new ParameterError(name, `must be a whole number from ${least} to ${most}, not '${text}'`)
}

export function flagIn(parameters: ConfigParameters, name: string, fallback: boolean): boolean {
  const text = parameters[name]?.trim()
  const value = text === undefined ? fallback : parseFlag(text)
  if (value === undefined) throw new ParameterError(name, `must be 0 or 1, not '${text}'`)
  return value
}

export interface ExecutionSettings {
  /** How many executions an instance may overlap. */
  readonly concurrency: number
  /** An instance whose execution takes longer is replaced. 0 is no limit. */
  readonly timeoutMs: number
}

export const ONE_AT_A_TIME: ExecutionSettings = { concurrency: 1, timeoutMs: 0 }

/** For Python and JavaScript models. One that `overlaps` by nature has the highest concurrency unless it names another. */
export function executionSettings(parameters: ConfigParameters, overlaps = false): ExecutionSettings {
  return {
    concurrency: countIn(parameters, 'max_concurrent_executions', overlaps ? JOB_SLOTS : 1, 1, JOB_SLOTS),
    timeoutMs: countIn(parameters, 'execution_timeout_ms', 0, 0, 2 ** 31),
  }
}
