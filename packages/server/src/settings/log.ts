// The logging extension, with its fields as both protocols name them.
import { ConsortError, invalidArgument } from '@consort/tensor'
import type { FrontContext } from '../front.ts'

export const LOG_FORMATS = ['default', 'ISO8601'] as const

export interface LogSettings {
  readonly log_file: string
  readonly log_info: boolean
  readonly log_warning: boolean
  readonly log_error: boolean
  readonly log_verbose_level: number
  readonly log_format: (typeof LOG_FORMATS)[number]
}

/** The log reads `current` for every line. */
export interface LogControl {
  readonly initial: LogSettings
  current: LogSettings
  /** Lines that found the log full, or could not be written. */
  readonly droppedLines: number
}

type Rule = readonly [expected: string, holds: (value: unknown) => boolean]

const BOOLEAN: Rule = ['true or false', (value) => typeof value === 'boolean']
const RULES = new Map<string, Rule>([
  ['log_info', BOOLEAN],
  ['log_warning', BOOLEAN],
  ['log_error', BOOLEAN],
  [
    'log_verbose_level',
    ['a whole number of at least 0', (value) => typeof value === 'number' && value >>> 0 === value],
  ],
  ['log_format', [LOG_FORMATS.join(' or '), (value) => LOG_FORMATS.some((format) => format === value)]],
])

/** Makes all the changes or none, and gives the settings. Null brings back the one that the server started with. */
export function logSettings(
  { service, options }: FrontContext,
  fields: Readonly<Record<string, unknown>>,
): LogSettings {
  const control = options.logControl
  const changes = Object.entries(fields).map(([field, value]) => {
    if (field === 'log_file') {
      throw new ConsortError('UNSUPPORTED', 'log file location can not be updated through network protocol')
    }
    const rule = RULES.get(field)
    if (!rule) throw invalidArgument(`'${field}' is not a log setting: use ${[...RULES.keys()].join(', ')}`)
    const [expected, holds] = rule
    if (value !== null && !holds(value)) throw invalidArgument(`${field} must be ${expected}`)
    return [field, value ?? control.initial[field as keyof LogSettings]] as const
  })
  control.current = { ...control.current, ...Object.fromEntries(changes) }
  return { ...control.current, log_file: service.redact(control.current.log_file) }
}
