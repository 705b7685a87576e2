// A config as a Python model's `auto_complete_config` returned it. That is the model's own code, so it may hold anything.
import { modelConfigSchema, type ConfigJson } from '@consort/protocol'
import { messageOf } from '@consort/tensor'
import protojson from 'protobufjs/ext/protojson.js'
import { SIDES } from './checks/tensors.ts'
import { toJson } from './json.ts'
import type { ConfigMessage } from './message.ts'
import type { Report } from './report.ts'

/** A sequence batcher is kept so that it is refused, as one in the file is, and not silently dropped. */
const KEPT = ['max_batch_size', ...SIDES, 'model_transaction_policy', 'dynamic_batching', 'sequence_batching']

/** Takes over the fields that a model may change. The result is well formed, and has yet to be checked. */
export function amend(message: ConfigMessage, amended: ConfigJson, report: Report): ConfigMessage {
  if (typeof amended !== 'object' || amended === null || Array.isArray(amended)) {
    report.error([], 'the config is no dictionary')
    return message
  }
  const schema = modelConfigSchema()
  const changes: Record<string, unknown> = {}
  for (const field of KEPT) {
    const value = amended[field]
    if (value === undefined || value === null || (field === 'dynamic_batching' && message.dynamic_batching)) continue
    try {
      const parsed = protojson.fromJsonString(schema, JSON.stringify({ [field]: value }, bigintAsString))
      changes[field] = (toJson(schema, parsed) as ConfigJson)[field]
    } catch (error) {
      report.error([field], `'${field}' is malformed: ${messageOf(error).replace(/^\.inference\./, '')}`)
    }
  }
  const result: ConfigMessage = { ...message, ...changes }
  for (const side of SIDES) {
    result[side].forEach(({ name, data_type: type }: { name: string; data_type: unknown }, index) => {
      // Protobuf lets any number stand for an enum.
      if (typeof type === 'string') return
      report.error([side, index], `${side} '${name}' has the unknown 'data_type' ${String(type)}`, { tensor: name })
    })
  }
  return result
}

function bigintAsString(_key: string, value: unknown): unknown {
  return typeof value === 'bigint' ? String(value) : value
}
