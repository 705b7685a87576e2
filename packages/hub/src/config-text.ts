// The pieces of a config.pbtxt, as a person would write them.
import { configType } from '@consort/config'
import type { DataType } from '@consort/tensor'

/** Nested lists are flattened, and false and undefined are left out. */
export type Lines = string | false | undefined | readonly Lines[]

const quote = (text: string): string => JSON.stringify(text)

export function flatten(lines: Lines): string[] {
  return typeof lines === 'string' ? [lines] : lines ? lines.flatMap(flatten) : []
}

export function block(name: string, ...lines: Lines[]): string[] {
  return [`${name} {`, ...flatten(lines).map((line) => `  ${line}`), '}']
}

export function tensor(side: 'input' | 'output', name: string, type?: DataType, dims?: readonly number[]): string {
  const fields = [
    `name: ${quote(name)}`,
    type && `data_type: ${configType(type)}`,
    dims && `dims: [${dims.join(', ')}]`,
  ]
  return `${side} { ${flatten(fields).join(' ')} }`
}

export function parameters(values: Record<string, string | number | boolean | undefined>): string[] {
  return Object.entries(values)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `parameters { key: "${key}" value { string_value: ${quote(String(value))} } }`)
}

/** From a model's tensors to its ensemble's. */
export type TensorMap = Readonly<Record<string, string>>

export const sameNames = (names: Lines): TensorMap => Object.fromEntries(flatten(names).map((name) => [name, name]))

export function step(model: string, inputs: TensorMap, outputs: TensorMap): string[] {
  const map = (field: string, names: TensorMap) =>
    Object.entries(names).map(([key, value]) => `${field} { key: ${quote(key)} value: ${quote(value)} }`)
  return block('step', `model_name: ${quote(model)}`, map('input_map', inputs), map('output_map', outputs))
}

export function openai(routes: readonly string[], aliases: readonly string[]): string[] {
  const list = (items: readonly string[]) => `[${items.map(quote).join(', ')}]`
  return block('openai', `routes: ${list(routes)}`, aliases.length > 0 && `aliases: ${list(aliases)}`)
}
