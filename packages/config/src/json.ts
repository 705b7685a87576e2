import { modelConfigSchema } from '@consort/protocol'
import protobuf from 'protobufjs'
import type { InputMessage, OutputMessage, TensorMessage } from './message.ts'

const FIRST_OWN_FIELD = 1000

/** A message in Triton's JSON form, which unlike protobuf's own has numbers for 64-bit integers. */
export function toJson(type: protobuf.Type, message: protobuf.Message): unknown {
  return tidy(type, type.toObject(message, { defaults: true, enums: String, longs: BigInt }))
}

/** A message of the schema that has the given fields, and the defaults of all others. */
export function withDefaults<const Fields extends object>(typeName: string, fields: Fields): Fields {
  const type = modelConfigSchema().root.lookupType(typeName)
  return { ...(toJson(type, type.create()) as object), ...fields }
}

export function inputMessage(tensor: TensorMessage, optional = false): InputMessage {
  return withDefaults('ModelInput', { ...tensor, optional })
}

export function outputMessage(tensor: TensorMessage): OutputMessage {
  return withDefaults('ModelOutput', { ...tensor, label_filename: '' })
}

/** Puts fields in the schema's order, drops unset messages and narrows integers. */
function tidy(type: protobuf.Type, object: Record<string, unknown>): object {
  const set = type.fieldsArray.filter((field) => isShown(field, object[field.name]))
  return Object.fromEntries(set.map((field) => [field.name, tidyField(field, object[field.name])]))
}

/** Consort's own fields appear only where they are used, so a config of Triton's has just Triton's JSON. */
function isShown({ id, repeated, map }: protobuf.Field, value: unknown): boolean {
  if (value === undefined || value === null) return false
  if (id < FIRST_OWN_FIELD) return true
  return repeated || map ? Object.keys(value).length > 0 : value !== ''
}

function tidyField({ resolvedType, repeated, map }: protobuf.Field, value: unknown): unknown {
  const tidyOne = (item: unknown) => {
    if (resolvedType instanceof protobuf.Type) return tidy(resolvedType, item as Record<string, unknown>)
    return typeof item === 'bigint' && Number.isSafeInteger(Number(item)) ? Number(item) : item
  }
  if (repeated) return (value as unknown[]).map(tidyOne)
  if (map) return Object.fromEntries(Object.entries(value as object).map(([key, item]) => [key, tidyOne(item)]))
  return tidyOne(value)
}
