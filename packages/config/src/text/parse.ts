import { modelConfigSchema } from '@consort/protocol'
import textformat from 'protobufjs/ext/textformat.js'
import { toJson } from '../json.ts'
import { IS_LFS_POINTER, isLfsPointer } from '../lfs.ts'
import type { ConfigMessage } from '../message.ts'
import { outline, type Entry } from './outline.ts'
import type { Places } from './places.ts'
import { Sifter, type Problem } from './sift.ts'
import { TextError } from './tokens.ts'

export interface Parsed {
  /** All that could be read, in the long form. */
  readonly message: ConfigMessage
  readonly places: Places
  /** Whether the file says `ensemble` for `ensemble_scheduling`. */
  readonly shortForm: boolean
  readonly problems: readonly Problem[]
}

/** After a syntax error nothing can be trusted, so that is returned alone. */
export function parseConfig(text: string): Parsed | TextError {
  if (isLfsPointer(text)) return new TextError({ line: 1, column: 1 }, `this ${IS_LFS_POINTER}`)
  let entries: Entry[]
  try {
    entries = outline(text)
  } catch (error) {
    if (error instanceof TextError) return error
    throw error
  }
  const schema = modelConfigSchema()
  const sifter = new Sifter()
  const longForm = entries.map((entry) =>
    entry.name === 'ensemble' ? { ...entry, name: 'ensemble_scheduling' } : entry,
  )
  const message = textformat.fromText(schema, sifter.message(schema, longForm, []))
  return {
    message: toJson(schema, message) as ConfigMessage,
    places: sifter.places,
    shortForm: entries.some(({ name }) => name === 'ensemble'),
    problems: sifter.problems,
  }
}
