// A config as a Python model's `auto_complete_config` returned it. That is the model's own code, so it may hold anything.
import { modelConfigSchema, type ConfigJson } from '@consort/protocol'
import { messageOf } from '@consort/tensor'
import protojson from 'protobufjs/ext/protojson.js'
import { SIDES } from './checks/tensors.ts'
import { toJson } from './json.ts'
import type { ConfigMessage } from './message.ts'
import type { Report } from './report.ts'
import type { Path } from './text/places.ts'

const SCHEDULERS = ['dynamic_batching', 'sequence_batching'] as const
const KEPT = ['max_batch_size', ...SIDES, 'model_transaction_policy'] as const

/** Takes over the fields that a model may change. The result is well formed, and has yet to be checked. */
export function amend(message: ConfigMessage, amended: ConfigJson, report: Report): ConfigMessage {
  if (typeof amended !== 'object' || amended === null || Array.isArray(amended)) {
    report.error([], 'the config is no dictionary')
    return message
  }
  const schema = modelConfigSchema()
  const changes: Record<string, unknown> = {}
  // A model may choose a scheduler, but not change that of its file.
  for (const field of [...KEPT, ...SCHEDULERS.filter((scheduler) => !message[scheduler])]) {
    const value = amended[field]
    if (value === undefined || value === null) continue
    try {
      const parsed = protojson.fromJsonString(schema, JSON.stringify({ [field]: value }, bigintAsString))
      changes[field] = (toJson(schema, parsed) as ConfigJson)[field]
    } catch (error) {
      report.error([field], `'${field}' is malformed: ${messageOf(error).replace(/^\.inference\./, '')}`)
    }
  }
  const result: ConfigMessage = { ...message, ...changes }
  if (SCHEDULERS.every((scheduler) => result[scheduler])) {
    report.error([], `the config has both ${SCHEDULERS.map((name) => `'${name}'`).join(' and ')}, but can have one`)
  }
  checkEnums(result, report)
  return result
}

/** Protobuf lets any number stand for an enum. */
function checkEnums(message: ConfigMessage, report: Report): void {
  const check = (path: Path, subject: string, tensor: string, field: string, value: unknown) => {
    if (typeof value === 'string') return
    report.error(path, `${subject} '${tensor}' has the unknown '${field}' ${String(value)}`, { tensor })
  }
  for (const side of SIDES) {
    message[side].forEach(({ name, data_type }, index) => check([side, index], side, name, 'data_type', data_type))
  }
  for (const { input_name, data_type } of message.sequence_batching?.state ?? []) {
    check([], 'state', input_name, 'data_type', data_type)
  }
  for (const { name, control } of message.sequence_batching?.control_input ?? []) {
    for (const { kind } of control) check([], 'control input', name, 'kind', kind)
  }
}

function bigintAsString(_key: string, value: unknown): unknown {
  return typeof value === 'bigint' ? String(value) : value
}
