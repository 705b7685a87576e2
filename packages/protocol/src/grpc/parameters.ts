// A map of InferParameter messages, from plain values and to them.
import type { Parameters, ParameterValue } from '../infer.ts'
import { fromLong, type Long } from './message.ts'

interface Choices {
  readonly bool_param: boolean
  readonly int64_param: Long
  readonly uint64_param: Long
  readonly double_param: number
  readonly string_param: string
}

export type ParameterMessages = Readonly<Record<string, Choices & { readonly parameter_choice?: keyof Choices }>>

/** A parameter that has no value is undefined. */
export function readParameters(messages: ParameterMessages): Record<string, ParameterValue | undefined> {
  return Object.fromEntries(
    Object.entries(messages).map(([name, message]) => {
      const value = message.parameter_choice && message[message.parameter_choice]
      return [name, typeof value === 'object' ? fromLong(value) : value]
    }),
  )
}

export function writeParameters(parameters: Parameters): object {
  return Object.fromEntries(Object.entries(parameters).map(([name, value]) => [name, writeParameter(value)]))
}

function writeParameter(value: ParameterValue): Partial<Record<keyof Choices, unknown>> {
  if (typeof value === 'string') return { string_param: value }
  if (typeof value === 'boolean') return { bool_param: value }
  if (typeof value === 'number') return Number.isSafeInteger(value) ? { int64_param: value } : { double_param: value }
  // protobufjs writes a 64-bit integer exactly from its digits.
  if (BigInt.asIntN(64, value) === value) return { int64_param: String(value) }
  return BigInt.asUintN(64, value) === value ? { uint64_param: String(value) } : { double_param: Number(value) }
}
