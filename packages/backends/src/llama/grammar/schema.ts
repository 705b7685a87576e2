// From a JSON schema to a grammar. Every text that the grammar allows satisfies the schema, though not the reverse:
// properties come in the schema's order, and none is made up where the schema lists them.
import { invalidArgument } from '@consort/tensor'
import { allows, merge, SchemaReader, TYPES, type JsonType, type Schema } from './keywords.ts'
import { numberRule } from './numbers.ts'
import { literal, Unenforceable, type Rules } from './rules.ts'
import { anyCharacter, FORMATS, patternRule } from './strings.ts'

const MAX_DEPTH = 100
/** White space is bounded, since a model may otherwise write it until the context ends. */
const SPACE = '(" " | "\\n" [ \\t]{0,24})?'
/** The type that a schema means if it names none, but has one of these keywords. */
const IMPLIED_TYPES: readonly (readonly [JsonType, RegExp])[] = [
  ['object', /[pP]ropert|required/],
  ['array', /[iI]tems/],
  ['string', /Length|pattern|format/],
  ['number', /imum/],
]

/** Gives the name of the schema's rule. `subject` names the schema in errors, and `type` narrows it. */
export function schemaRule(rules: Rules, schema: unknown, subject: string, type?: JsonType): string {
  const converter = new Converter(rules, new SchemaReader(schema))
  try {
    return converter.rule(schema, type ? { type: [type] } : {})
  } catch (error) {
    if (!(error instanceof Unenforceable)) throw error
    const place = converter.path.length > 0 ? ` at ${converter.path.slice(0, 12).join('.')}` : ''
    throw invalidArgument(`${subject} cannot be enforced${place}: ${error.message}`)
  }
}

class Converter {
  /** The properties that lead to the schema that is being converted. */
  readonly path: string[] = []
  readonly #rules: Rules
  readonly #reader: SchemaReader
  readonly #space: string
  /** By the schema's JSON, which is what ends a recursion. */
  readonly #names = new Map<string, string>()
  #depth = 0

  constructor(rules: Rules, reader: SchemaReader) {
    this.#rules = rules
    this.#reader = reader
    this.#space = rules.add(SPACE)
  }

  /** For the values that satisfy both schemas. */
  rule(written: unknown, also: Schema = {}): string {
    const schema = merge(also, this.#reader.read(written))
    const key = JSON.stringify(schema)
    if (++this.#depth > MAX_DEPTH) throw new Unenforceable('it is nested too deeply')
    const name = this.#names.get(key) ?? this.#rules.define((own) => (this.#names.set(key, own), this.#body(schema)))
    this.#depth--
    return name
  }

  #body(schema: Schema): string {
    const alternatives = this.#alternatives(schema)
    if (alternatives.length === 0) throw new Unenforceable('no value satisfies it')
    return alternatives.join(' | ')
  }

  #alternatives(schema: Schema): string[] {
    const { anyOf, oneOf, ...others } = schema
    if (anyOf ?? oneOf) {
      const rest = anyOf && oneOf ? { ...others, oneOf } : others
      const branches = (anyOf ?? oneOf!).map((branch) => merge(rest, this.#reader.read(branch))).filter(isPossible)
      return (anyOf ? branches : this.#exclusive(branches)).map((branch) => this.rule(branch))
    }
    const keywords = Object.keys(schema)
    const implied = IMPLIED_TYPES.filter(([, words]) => keywords.some((key) => words.test(key))).map(([type]) => type)
    if (schema.enum) {
      const values = schema.enum.filter((value) => allows(schema, typeOf(value)))
      const isRestricted = values.some((value) => implied.includes(broadType(typeOf(value))))
      if (isRestricted) throw new Unenforceable("'enum' and 'const' cannot be combined with other limits on a value")
      return values.map((value) => literal(JSON.stringify(value)))
    }
    const types = schema.type ?? (implied.length > 0 ? implied : TYPES)
    return types
      .filter((type) => type !== 'integer' || !types.includes('number'))
      .map((type) => this.#typed(schema, type))
  }

  /** The branches of a `oneOf`, if their constants, their types or a property's constants tell them apart. */
  #exclusive(branches: readonly Schema[]): readonly Schema[] {
    const differ = (lists: readonly (readonly unknown[] | undefined)[]): boolean => {
      const all = lists.flatMap((list) => [...new Set(list?.map((item) => JSON.stringify(item)))])
      const isSimple = (list?: readonly unknown[]) => list?.every((item) => typeof item !== 'object' || item === null)
      return lists.every(isSimple) && new Set(all).size === all.length
    }
    const typesOf = ({ type, enum: values }: Schema) => (values?.map(typeOf) ?? type)?.map(broadType)
    if (branches.length < 2 || differ(branches.map((branch) => branch.enum)) || differ(branches.map(typesOf)))
      return branches

    const objects = branches.filter(({ type }) => type?.length === 1 && type[0] === 'object')
    const constants = ({ properties = {} }: Schema, name: string) =>
      Object.hasOwn(properties, name) ? this.#reader.read(properties[name]).enum : undefined
    const tag = Object.keys(objects[0]?.properties ?? {}).find((name) =>
      differ(objects.map((one) => constants(one, name))),
    )
    const rest = branches.filter((branch) => !objects.includes(branch))
    if (tag === undefined || !differ([['object'], ...rest.map(typesOf)])) {
      throw new Unenforceable("a value could satisfy two branches of 'oneOf'; write 'anyOf' if that is allowed")
    }
    return [...objects.map((branch) => merge(branch, { required: [tag] })), ...rest]
  }

  #typed(schema: Schema, type: JsonType): string {
    if (type === 'object') return `"{" ${this.#space} ${this.#members(schema)} "}"`
    if (type === 'array') return `"[" ${this.#space} ${this.#items(schema)} "]"`
    if (type === 'string') return `"\\"" ${this.#characters(schema)} "\\""`
    if (type === 'boolean') return '"true" | "false"'
    if (type === 'null') return '"null"'
    const {
      minimum = -Infinity,
      exclusiveMinimum = -Infinity,
      maximum = Infinity,
      exclusiveMaximum = Infinity,
    } = schema
    return numberRule(this.#rules, { minimum, maximum, exclusiveMinimum, exclusiveMaximum }, type === 'integer')
  }

  #members({ properties, required = [], additionalProperties: other, propertyNames = true }: Schema): string {
    const member = (key: string, value: string) => this.#rules.add(`${key} ":" " "? ${value}`)
    const names = [...new Set([...Object.keys(properties ?? {}), ...required])]
    if (names.length === 0) {
      const isClosed = other === undefined ? properties !== undefined : !isPossible(this.#reader.read(other))
      if (isClosed) return ''
      return this.#list(
        [],
        member(this.rule(propertyNames, { type: ['string'] }), this.rule(other ?? true)),
        0,
        Infinity,
      )
    }
    if (Object.keys(this.#reader.read(propertyNames)).some((key) => key !== 'type')) {
      throw new Unenforceable("'propertyNames' cannot be combined with 'properties' or 'required'")
    }

    // From the last property back: `first` is the rest where none has been written yet, and `later` where one has.
    let [first, later] = ['""', this.#space]
    for (const name of names.reverse()) {
      this.path.push(name)
      const schema = properties && Object.hasOwn(properties, name) ? properties[name] : (other ?? true)
      const isRequired = required.includes(name)
      if (isRequired || isPossible(this.#reader.read(schema))) {
        const own = member(literal(JSON.stringify(name)), this.rule(schema))
        first = this.#rules.add(`${own} ${later}${isRequired ? '' : ` | ${first}`}`)
        later = this.#rules.add(`"," ${this.#space} ${own} ${later}${isRequired ? '' : ` | ${later}`}`)
      }
      this.path.pop()
    }
    return first
  }

  /** A tuple is written in full, and has further items only if its schema speaks of them or needs them. */
  #items({ prefixItems = [], items, minItems = 0, maxItems = Infinity }: Schema): string {
    const fixed = prefixItems.slice(0, maxItems).map((item) => this.rule(item))
    const isClosed = items === undefined ? fixed.length >= Math.max(1, minItems) : !isPossible(this.#reader.read(items))
    const most = isClosed ? fixed.length : maxItems
    if (minItems > most) throw new Unenforceable("no array has its 'minItems'")
    const further = most > fixed.length ? this.rule(items ?? true) : '""'
    return this.#list(fixed, further, Math.max(0, minItems - fixed.length), most - fixed.length)
  }

  /** The `fixed` rules, and then from `least` to `most` of `item`, between commas. */
  #list(fixed: readonly string[], item: string, least: number, most: number): string {
    const comma = `"," ${this.#space}`
    if (fixed.length > 0) {
      return `${fixed.join(` ${comma} `)} ${this.#rules.repeat(`${comma} ${item}`, least, most)} ${this.#space}`
    }
    if (most === 0) return ''
    const list = this.#list([item], item, Math.max(0, least - 1), most - 1)
    return least > 0 ? list : `(${list})?`
  }

  /** Where there is a pattern, it says what the format is, as Zod's do. */
  #characters({ pattern, format, minLength = 0, maxLength = Infinity }: Schema): string {
    if (pattern === undefined && format === undefined)
      return this.#rules.repeat(anyCharacter(this.#rules), minLength, maxLength)
    const expression = pattern ?? FORMATS.get(format)
    if (expression === undefined)
      throw new Unenforceable(`'format' must be one of ${[...FORMATS.keys()].join(', ')}, not '${format}'`)
    return patternRule(this.#rules, expression, minLength, maxLength)
  }
}

function isPossible({ enum: values, type }: Schema): boolean {
  return values?.length !== 0 && type?.length !== 0
}

function typeOf(value: unknown): JsonType {
  if (value === null) return 'null'
  if (Array.isArray(value)) return 'array'
  return Number.isInteger(value) ? 'integer' : (typeof value as JsonType)
}

function broadType(type: JsonType): JsonType {
  return type === 'integer' ? 'number' : type
}
