// The trace extension, with its fields as both protocols name them.
import { parseTraceLevels, parseTraceNumber, type TraceChanges } from '@consort/runtime'
import { ConsortError, invalidArgument } from '@consort/tensor'
import type { FrontContext } from '../front.ts'

/** Makes all the changes or none, and gives the settings of the model, or else of the server. Null clears one. */
export async function traceSettings(
  { service }: FrontContext,
  model: string | undefined,
  fields: Readonly<Record<string, unknown>>,
): Promise<Record<string, string | readonly string[]>> {
  if (model !== undefined) service.model(model)
  const changes = Object.entries(fields).map(([field, value]) => changeOf(field, value))
  if (changes.length > 0) await service.tracing.change(model, Object.assign({}, ...changes) as TraceChanges)
  const { level, rate, count, logFrequency, file, mode } = service.tracing.status(model)
  return {
    trace_level: level,
    trace_rate: String(rate),
    trace_count: String(count),
    log_frequency: String(logFrequency),
    trace_file: service.redact(file),
    trace_mode: mode,
  }
}

function changeOf(field: string, value: unknown): TraceChanges {
  const number = (least: number) => (value === null ? null : parseTraceNumber(field, value, least))
  switch (field) {
    case 'trace_level':
      return { level: value === null ? null : parseTraceLevels(field, [value].flat()) }
    case 'trace_rate':
      return { rate: number(0) }
    case 'trace_count':
      return { count: number(-1) }
    case 'log_frequency':
      return { logFrequency: number(0) }
    case 'trace_file':
      throw new ConsortError('UNSUPPORTED', 'trace file location can not be updated through network protocol')
    case 'trace_mode':
      throw new ConsortError('UNSUPPORTED', 'trace_mode is set at start-up, with --trace-config mode=opentelemetry')
    default:
      throw invalidArgument(
        `'${field}' is not a trace setting: use trace_level, trace_rate, trace_count or log_frequency`,
      )
  }
}
