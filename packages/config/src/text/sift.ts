// Walks an outline beside the schema. protobufjs stops at its first problem and seldom says where it was, so every
// problem is found here, with its place, and protobufjs is then given the text that is left.
import { REPLACEMENT_CHARACTER } from '@consort/protocol'
import protobuf from 'protobufjs'
import { fieldHint, FILL_IN, PLACEHOLDER } from './hints.ts'
import type { Entry, Value } from './outline.ts'
import { Places, type Path } from './places.ts'
import type { WarningCode } from '../warning-codes.ts'
import type { Position } from './tokens.ts'
import { explainScalar, normalize, readScalar, type ScalarType } from './values.ts'

export interface Problem {
  /** Without one, it is an error. */
  readonly warning?: WarningCode
  readonly path: Path
  readonly position: Position
  readonly message: string
}

/** A field of a message, or the key or value of a map's entry. */
interface Member {
  readonly name: string
  readonly type: ScalarType | protobuf.Type
  readonly repeated?: boolean
  /** Set for a map, whose `type` is that of its values. */
  readonly keyType?: string | undefined
  readonly oneof?: string | undefined
}

/** Elsewhere the last value of a key wins, as in any protobuf map; in these it would cut an edge of the graph. */
const STRICT_MAPS = ['input_map', 'output_map']

export class Sifter {
  readonly places = new Places()
  readonly problems: Problem[] = []

  /** The text of a message, without what is wrong in it. */
  message(type: protobuf.Type, entries: readonly Entry[], path: Path): string {
    const members = type.fieldsArray.map((field) => ({
      name: field.name,
      type: field.resolvedType ?? field.type,
      repeated: field.repeated,
      keyType: field instanceof protobuf.MapField ? field.keyType : undefined,
      oneof: field.partOf?.name,
    }))
    return this.#members(members, entries, (name) => [...path, name])
  }

  #members(members: readonly Member[], entries: readonly Entry[], pathOf: (name: string) => Path): string {
    const kept = new Map<Member, { first: Entry; values: string[] }>()
    let sawUnknown = false
    for (const entry of entries) {
      const path = pathOf(entry.name)
      const member = members.find(({ name }) => name === entry.name)
      if (member === undefined) {
        const block = path.slice(0, -1).findLast((part) => typeof part === 'string')
        const hint = fieldHint(
          entry.name,
          members.map(({ name }) => name),
        )
        this.#refuse(path, entry, `unknown field '${entry.name}'${block ? ` in '${block}'` : ''}${hint}`)
        sawUnknown = true
        continue
      }
      const many = member.repeated || member.keyType !== undefined
      const rival = [...kept].find(([other]) => member.oneof && other !== member && other.oneof === member.oneof)?.[1]
      const earlier = kept.get(member)
      this.places.add(path, entry)
      if (rival) {
        this.#refuse(
          path,
          entry,
          `'${entry.name}' cannot be set beside '${rival.first.name}' (line ${rival.first.line})`,
        )
      } else if (!many && earlier) {
        const fix = members[0]!.name === 'key' ? 'give each pair its own braces' : 'keep one'
        this.#refuse(path, entry, `'${entry.name}' is already set on line ${earlier.first.line}; ${fix}`)
      } else if (!many && entry.list) {
        this.#refuse(path, entry, `'${entry.name}' takes one value, but is given a list`)
      } else {
        const values = earlier?.values ?? []
        kept.set(member, earlier ?? { first: entry, values })
        for (const value of entry.values) {
          const text = this.#value(member, value, member.repeated ? [...path, values.length] : path)
          if (text !== undefined) values.push(`${member.name}: ${text}`)
        }
      }
    }
    // An unknown field may be a misspelling of any that is missing.
    if (sawUnknown) for (const member of members) if (!kept.has(member)) this.places.lose(pathOf(member.name))
    return [...kept.values()].flatMap(({ values }) => values).join('\n')
  }

  #value({ name, type, keyType }: Member, value: Value, path: Path): string | undefined {
    if (keyType === undefined && !(type instanceof protobuf.Type)) {
      if (!('text' in value)) return this.#refuse(path, value, `'${name}' takes a plain value, but is given a block`)
      return this.#scalar(name, type, value, path)
    }
    if ('text' in value) return this.#refuse(path, value, `'${name}' takes a block in braces, but is ${value.text}`)
    if (keyType !== undefined) return this.#mapEntry(name, keyType, type, value, path)
    this.places.add(path, value)
    return `{${this.message(type as protobuf.Type, value.entries, path)}}`
  }

  #scalar(name: string, type: ScalarType, value: Scalar, path: Path): string | undefined {
    const text = normalize(type, value.text)
    const isUnfilled = PLACEHOLDER.test(text)
    // A model's code may look for a parameter that was left unfilled, and then use a default.
    if (readScalar(type, text) === undefined || (isUnfilled && name !== 'string_value')) {
      return this.#refuse(path, value, `'${name}' ${explainScalar(type, value.text)}`)
    }
    if (text.includes(REPLACEMENT_CHARACTER)) {
      return this.#refuse(path, value, `'${name}' has a character that is not UTF-8; save the file as UTF-8`)
    }
    if (isUnfilled) {
      const message = `parameter '${path[1]}' is ${text}, which the model gets as it stands; ${FILL_IN}`
      this.problems.push({ warning: 'placeholder', path, position: value, message })
    }
    this.places.add(path, value)
    return text
  }

  #mapEntry(map: string, keyType: string, type: Member['type'], block: Block, mapPath: Path): string {
    const written = block.entries.find(({ name }) => name === 'key')?.values[0]
    const key = written && 'text' in written ? readScalar(keyType, written.text) : undefined
    const path = [...mapPath, key ?? '']
    if (key !== undefined && this.places.has(path)) {
      const message = `key '${key}' is already in '${map}' on line ${this.places.nearest(path)!.line}`
      if (STRICT_MAPS.includes(map))
        this.#refuse(path, written!, `${message}; a key is a tensor of the step's model, and is mapped once`)
      else
        this.problems.push({ warning: 'repeated-key', path, position: written!, message: `${message}; the last wins` })
    }
    this.places.add(path, written ?? block)
    const members = [
      { name: 'key', type: keyType },
      { name: 'value', type },
    ]
    return `{${this.#members(members, block.entries, () => path)}}`
  }

  #refuse(path: Path, position: Position, message: string): undefined {
    this.problems.push({ path, position, message })
    this.places.lose(path)
  }
}

type Scalar = Extract<Value, { text: string }>
type Block = Extract<Value, { entries: unknown }>
