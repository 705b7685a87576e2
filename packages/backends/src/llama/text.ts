// From tokens to the text that a client gets.
import type { Model } from './library.ts'

/** Gives only whole characters, though a token may end inside one. */
export class Detokenizer {
  readonly #model: Pick<Model, 'detokenize'>
  /** Some vocabularies drop a space at the start of a text, so these tokens always come first. */
  readonly #lead: readonly number[]
  readonly #leadLength: number
  /** The lead, and the tokens since the text last ended with a whole character. */
  #tokens: number[]
  #givenLength: number
  #held = ''

  constructor(model: Pick<Model, 'tokenize' | 'detokenize'>) {
    this.#model = model
    this.#lead = model.tokenize('a', false)
    this.#tokens = [...this.#lead]
    this.#givenLength = this.#leadLength = model.detokenize(this.#lead, false).length
  }

  push(token: number, showsSpecialTokens: boolean): string {
    this.#tokens.push(token)
    const text = this.#model.detokenize(this.#tokens, showsSpecialTokens)
    // The first bytes of a character decode as one replacement character.
    this.#held = text.endsWith('\uFFFD') ? '\uFFFD' : ''
    const fresh = text.slice(this.#givenLength, text.length - this.#held.length)
    this.#givenLength = this.#held ? text.length - 1 : this.#leadLength
    if (!this.#held) this.#tokens = [...this.#lead]
    return fresh
  }

  /** A replacement character, if the answer has ended inside a character. */
  flush(): string {
    return this.#held
  }
}

/** Finds the first of some strings in a stream of text, and holds back whatever may turn out to start one. */
export class StringFinder {
  readonly #strings: readonly string[]
  #held = ''

  constructor(strings: readonly string[]) {
    this.#strings = strings
  }

  /** `before` can be passed on. Once a string is complete, `after` is the text that follows it. */
  push(text: string): { before: string; after?: string } {
    const all = this.#held + text
    // The string that is complete first wins, so that the result does not depend on where tokens end.
    const [match] = this.#strings
      .map((string) => ({ start: all.indexOf(string), end: all.indexOf(string) + string.length }))
      .filter(({ start }) => start >= 0)
      .sort((a, b) => a.end - b.end || a.start - b.start)
    this.#held = ''
    if (match) return { before: all.slice(0, match.start), after: all.slice(match.end) }
    let start = 0
    while (start < all.length && !this.#strings.some((string) => string.startsWith(all.slice(start)))) start++
    this.#held = all.slice(start)
    return { before: all.slice(0, start) }
  }

  flush(): string {
    const held = this.#held
    this.#held = ''
    return held
  }
}
