// The nesting of a text and the place of everything in it, which protobufjs does not keep. It knows no schema and
// reads no value.
import { syntaxHint } from './hints.ts'
import { TextError, tokenize, type Position, type Token } from './tokens.ts'

export interface Entry extends Position {
  readonly name: string
  /** Whether the values were written in square brackets. If not, there is one. */
  readonly list: boolean
  readonly values: readonly Value[]
}

export type Value = Position & ({ readonly text: string } | { readonly entries: readonly Entry[] })

/** Far deeper than the schema goes, and far shallower than the call stack. */
export const MAX_DEPTH = 32

/** Throws a TextError at the first token that does not fit. */
export function outline(text: string): Entry[] {
  return new Outliner(tokenize(text)).entries(undefined, 0)
}

class Outliner {
  readonly #tokens: readonly Token[]
  #index = 0

  constructor(tokens: readonly Token[]) {
    this.#tokens = tokens
  }

  /** Reads up to the bracket that closes `opener`, or to the end of the text. */
  entries(opener: Token | undefined, depth: number): Entry[] {
    const closer = opener && (opener.text === '{' ? '}' : '>')
    const entries: Entry[] = []
    while (closer ? !this.#skip(closer) : this.#next.kind !== 'end') {
      if (opener && this.#next.kind === 'end') throw new TextError(opener, `this '${opener.text}' is never closed`)
      if (this.#next.kind !== 'word') throw this.#expected(closer ? `a field name or '${closer}'` : 'a field name')
      entries.push(this.#entry(depth))
      if (!this.#skip(',')) this.#skip(';')
    }
    return entries
  }

  #entry(depth: number): Entry {
    const { text: name, line, column } = this.#take()
    if (syntaxHint(name))
      throw new TextError({ line, column }, `expected a field name, but found '${name}'${syntaxHint(name)}`)
    if (!this.#skip(':') && this.#next.kind !== 'mark') throw this.#expected(`':' or '{' after '${name}'`)
    if (!this.#skip('[')) return { name, line, column, list: false, values: [this.#value(name, depth)] }
    const values: Value[] = []
    while (!this.#skip(']')) {
      values.push(this.#value(name, depth))
      if (!this.#skip(',') && this.#next.text !== ']') throw this.#expected(`',' or ']' in the list of '${name}'`)
    }
    return { name, line, column, list: true, values }
  }

  #value(name: string, depth: number): Value {
    const { kind, text, line, column } = this.#next
    if (text === '{' || text === '<') {
      if (depth === MAX_DEPTH) throw new TextError(this.#next, `blocks are nested more than ${MAX_DEPTH} deep`)
      return { line, column, entries: this.entries(this.#take(), depth + 1) }
    }
    if (kind !== 'word' && kind !== 'string') throw this.#expected(`a value for '${name}'`)
    // Strings that follow each other are one value.
    const parts = [this.#take().text]
    while (kind === 'string' && this.#next.kind === 'string') parts.push(this.#take().text)
    return { line, column, text: parts.join(' ') }
  }

  get #next(): Token {
    return this.#tokens[this.#index]!
  }

  #take(): Token {
    return this.#tokens[this.#index++]!
  }

  #skip(mark: string): boolean {
    const found = this.#next.text === mark
    if (found) this.#index++
    return found
  }

  #expected(what: string): TextError {
    const { kind, text } = this.#next
    const found = kind === 'end' ? 'the end of the file' : kind === 'string' ? text : `'${text}'`
    return new TextError(this.#next, `expected ${what}, but found ${found}${kind === 'word' ? syntaxHint(text) : ''}`)
  }
}
