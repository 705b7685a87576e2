// Reduces a JSON schema to the keywords that restrict a value, with `$ref` and `allOf` merged in.
import { unescape } from 'node:querystring'
import { isDeepStrictEqual } from 'node:util'
import { isRecord } from '@consort/protocol'
import { Unenforceable } from './rules.ts'

const MAX_REFERENCE_DEPTH = 32
/** References that fan out can make a small schema a very large one. */
const MAX_VISITS = 50_000

export const TYPES = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'] as const
export type JsonType = (typeof TYPES)[number]

export interface Schema {
  readonly type?: readonly JsonType[]
  /** Empty for a schema that allows no value. */
  readonly enum?: readonly unknown[]
  readonly anyOf?: readonly unknown[]
  readonly oneOf?: readonly unknown[]
  readonly properties?: Readonly<Record<string, unknown>>
  readonly required?: readonly string[]
  readonly additionalProperties?: unknown
  readonly propertyNames?: unknown
  readonly prefixItems?: readonly unknown[]
  readonly items?: unknown
  readonly minItems?: number
  readonly maxItems?: number
  readonly minLength?: number
  readonly maxLength?: number
  readonly pattern?: string
  readonly format?: string
  readonly minimum?: number
  readonly maximum?: number
  readonly exclusiveMinimum?: number
  readonly exclusiveMaximum?: number
}

const isText = (value: unknown) => typeof value === 'string'
const isCount = (value: unknown) => Number.isInteger(value) && (value as number) >= 0
const isSchema = (value: unknown) => isRecord(value) || typeof value === 'boolean'
const listOf = (test: (item: unknown) => boolean) => (value: unknown) => Array.isArray(value) && value.every(test)

/** What each keyword's value must be. */
const ENFORCED: Readonly<Record<keyof Schema, (value: unknown) => boolean>> = {
  type: listOf((type) => TYPES.includes(type as JsonType)),
  enum: Array.isArray,
  anyOf: listOf(isSchema),
  oneOf: listOf(isSchema),
  properties: isRecord,
  required: listOf(isText),
  additionalProperties: isSchema,
  propertyNames: isSchema,
  prefixItems: listOf(isSchema),
  items: isSchema,
  minItems: isCount,
  maxItems: isCount,
  minLength: isCount,
  maxLength: isCount,
  pattern: isText,
  format: isText,
  minimum: Number.isFinite,
  maximum: Number.isFinite,
  exclusiveMinimum: Number.isFinite,
  exclusiveMaximum: Number.isFinite,
}

/** The other keywords of JSON Schema that restrict a value. Any word in neither list is an annotation. */
const REFUSED = new Set(
  `not if then else multipleOf uniqueItems contains minContains maxContains minProperties maxProperties patternProperties
  dependencies dependentRequired dependentSchemas unevaluatedProperties unevaluatedItems $dynamicRef $recursiveRef`.split(
    /\s+/,
  ),
)

export class SchemaReader {
  readonly #root: unknown
  #visits = 0

  constructor(root: unknown) {
    this.#root = root
  }

  read(schema: unknown, depth = 0): Schema {
    if (++this.#visits > MAX_VISITS) throw new Unenforceable('it is too large')
    if (depth > MAX_REFERENCE_DEPTH) throw new Unenforceable("a '$ref' leads back to itself")
    if (typeof schema === 'boolean') return schema ? {} : { enum: [] }
    if (!isRecord(schema)) throw new Unenforceable('a schema must be an object')
    // Zod 3 writes this for a value that is left out.
    if (isDeepStrictEqual(schema.not, {})) return { enum: [] }
    const { $ref, allOf = [], ...written }: Record<string, unknown> = schema
    if (!Array.isArray(allOf)) throw new Unenforceable("'allOf' has a value of the wrong kind")
    if (typeof written.type === 'string') written.type = [written.type]
    // Before 2020 a tuple's items were a list.
    if (Array.isArray(written.items)) [written.prefixItems, written.items] = [written.items, written.additionalItems]

    const own: Record<string, unknown> = {}
    for (const [key, value] of Object.entries(written)) {
      if (REFUSED.has(key) && (key !== 'uniqueItems' || value))
        throw new Unenforceable(`a grammar cannot express '${key}'`)
      if (!Object.hasOwn(ENFORCED, key) || value === undefined) continue
      if (!ENFORCED[key as keyof Schema](value)) throw new Unenforceable(`'${key}' has a value of the wrong kind`)
      own[key] = value
    }
    const parts: unknown[] = [...(allOf as unknown[])]
    if ('const' in written) parts.push({ enum: [written.const] })
    if ($ref !== undefined) parts.push(this.#follow($ref))
    return parts.reduce<Schema>((merged, part) => merge(merged, this.read(part, depth + 1)), own)
  }

  #follow(reference: unknown): unknown {
    const path = typeof reference === 'string' && /^#(\/|$)/.test(reference) ? reference.split('/').slice(1) : undefined
    let target = path && this.#root
    for (const part of path ?? []) {
      const key = unescape(part).replaceAll('~1', '/').replaceAll('~0', '~')
      target = typeof target === 'object' && target && Object.hasOwn(target, key) ? target[key as never] : undefined
    }
    if (target === undefined) throw new Unenforceable(`'$ref' ${JSON.stringify(reference)} names no part of the schema`)
    return target
  }
}

/** The schema of the values that satisfy both. */
export function merge(a: Schema, b: Schema): Schema {
  // `additionalProperties` and `items` apply to whatever their own schema does not list.
  for (const [rest, listed] of [
    ['additionalProperties', 'properties'],
    ['items', 'prefixItems'],
  ] as const) {
    const isWidened = (own: Schema, other: Schema) =>
      own[rest] !== undefined && Object.keys(other[listed] ?? {}).some((key) => !Object.hasOwn(own[listed] ?? {}, key))
    if (isWidened(a, b) || isWidened(b, a))
      throw new Unenforceable(`'${rest}' cannot be merged with another schema's '${listed}'`)
  }
  const merged: Record<string, unknown> = { ...a, ...b }
  for (const key of Object.keys(a) as (keyof Schema)[]) {
    if (b[key] === undefined || isDeepStrictEqual(a[key], b[key])) continue
    if (key === 'required') merged[key] = [...new Set([...a[key]!, ...b[key]])]
    else if (key === 'type') merged[key] = TYPES.filter((type) => allows(a, type) && allows(b, type))
    else if (key === 'enum') merged[key] = a[key]!.filter((x) => b[key]!.some((y) => isDeepStrictEqual(x, y)))
    else if (key === 'properties') merged[key] = mergeProperties(a[key]!, b[key])
    else if (/^(min|exclusiveMin)/.test(key)) merged[key] = Math.max(a[key] as number, b[key] as number)
    else if (/^(max|exclusiveMax)/.test(key)) merged[key] = Math.min(a[key] as number, b[key] as number)
    else throw new Unenforceable(`two different '${key}' apply to one value`)
  }
  return merged
}

export function allows({ type: types = TYPES }: Schema, type: JsonType): boolean {
  return types.includes(type) || (type === 'integer' && types.includes('number'))
}

function mergeProperties(a: Readonly<Record<string, unknown>>, b: Readonly<Record<string, unknown>>): object {
  const shared = Object.keys(a).filter((name) => Object.hasOwn(b, name))
  return { ...a, ...b, ...Object.fromEntries(shared.map((name) => [name, { allOf: [a[name], b[name]] }])) }
}
