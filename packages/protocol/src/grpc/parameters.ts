// A map of InferParameter messages, from plain values and to them.
import type protobuf from 'protobufjs'
import type { ParameterValue } from '../infer.ts'
import { isEmpty } from '../values.ts'
import { fromLong, type Long } from './message.ts'
import { delimitedTag, doubleTag, varintTag } from './wire.ts'

interface Choices {
  readonly bool_param: boolean
  readonly int64_param: Long
  readonly uint64_param: Long
  readonly double_param: number
  readonly string_param: string
}

export type ParameterMessages = Readonly<Record<string, Choices & { readonly parameter_choice?: keyof Choices }>>

/** The fields of a map's entry, and of InferParameter. */
const ENTRY = { key: delimitedTag(1), value: delimitedTag(2) }
const CHOICE = {
  bool: varintTag(1),
  int64: varintTag(2),
  string: delimitedTag(3),
  double: doubleTag(4),
  uint64: varintTag(5),
}

/** A parameter that has no value is undefined. */
export function readParameters(messages: ParameterMessages): Record<string, ParameterValue | undefined> {
  if (isEmpty(messages)) return {}
  return Object.fromEntries(
    Object.entries(messages).map(([name, message]) => {
      const value = message.parameter_choice && message[message.parameter_choice]
      return [name, typeof value === 'object' ? fromLong(value) : value]
    }),
  )
}

/** One entry of the map, after its tag. */
export function writeParameter(writer: protobuf.Writer, name: string, value: ParameterValue): void {
  writer.fork().uint32(ENTRY.key).string(name).uint32(ENTRY.value).fork()
  writeChoice(writer, value).ldelim().ldelim()
}

function writeChoice(writer: protobuf.Writer, value: ParameterValue): protobuf.Writer {
  if (typeof value === 'string') return writer.uint32(CHOICE.string).string(value)
  if (typeof value === 'boolean') return writer.uint32(CHOICE.bool).bool(value)
  if (typeof value === 'number') {
    if (Number.isSafeInteger(value)) return writer.uint32(CHOICE.int64).int64(value)
  } else {
    // protobufjs writes a 64-bit integer exactly from its digits.
    if (BigInt.asIntN(64, value) === value) return writer.uint32(CHOICE.int64).int64(String(value))
    if (BigInt.asUintN(64, value) === value) return writer.uint32(CHOICE.uint64).uint64(String(value))
  }
  return writer.uint32(CHOICE.double).double(Number(value))
}

/** For a message that is encoded through the schema. It makes the same choices as `writeParameter`. */
export function toParameterMessage(value: ParameterValue): object {
  if (typeof value === 'string') return { string_param: value }
  if (typeof value === 'boolean') return { bool_param: value }
  if (typeof value === 'number' ? Number.isSafeInteger(value) : BigInt.asIntN(64, value) === value) {
    return { int64_param: String(value) }
  }
  const isUnsigned = typeof value === 'bigint' && BigInt.asUintN(64, value) === value
  return isUnsigned ? { uint64_param: String(value) } : { double_param: Number(value) }
}
