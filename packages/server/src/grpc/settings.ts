// TraceSetting and LogSettings.
import { logSettings } from '../settings/log.ts'
import { traceSettings } from '../settings/trace.ts'
import type { Query } from './unary.ts'

interface TraceRequest {
  readonly model_name: string
  readonly settings: Readonly<Record<string, { readonly value: readonly string[] } | null>>
}

interface LogRequest {
  /** `parameter_choice` names the field that is set. */
  readonly settings: Readonly<Record<string, (Record<string, unknown> & { readonly parameter_choice?: string }) | null>>
}

export const traceSetting: Query<TraceRequest> = async (context, { model_name, settings }) => {
  const fields = mapValues(settings, (entry) =>
    entry && entry.value.length > 1 ? entry.value : (entry?.value[0] ?? null),
  )
  const current = await traceSettings(context, model_name || undefined, fields)
  return { settings: mapValues(current, (value) => ({ value: [value].flat() })) }
}

export const logSetting: Query<LogRequest> = (context, { settings }) => {
  const fields = mapValues(settings, (entry) => (entry?.parameter_choice ? entry[entry.parameter_choice] : null))
  return { settings: mapValues({ ...logSettings(context, fields) }, toSettingValue) }
}

function toSettingValue(value: string | number | boolean): object {
  if (typeof value === 'boolean') return { bool_param: value }
  return typeof value === 'number' ? { uint32_param: value } : { string_param: value }
}

function mapValues<From, To>(record: Readonly<Record<string, From>>, map: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value)]))
}
