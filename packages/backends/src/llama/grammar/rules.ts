// Builds a grammar in GBNF, llama.cpp's notation.

/** Bounds the time for which one request's grammar can hold up the others. */
const MAX_CHARACTERS = 1_000_000
/** llama.cpp makes a rule of each repetition, and refuses more than 2,000 at once. */
const MAX_REPEATS = 1000
/** A higher limit on a count is lowered to this, and a higher minimum is refused. */
const MAX_COUNT = 32_000

/** Why a schema cannot be turned into a grammar. */
export class Unenforceable extends Error {}

export class Rules {
  readonly #bodies: string[] = []
  readonly #names = new Map<string, string>()
  #characters = 0

  /** Gives the name of a rule with this body. */
  add(body: string): string {
    let name = this.#names.get(body)
    if (name === undefined) this.#names.set(body, (name = this.define(() => body)))
    return name
  }

  /** For a rule that may refer to itself. */
  define(makeBody: (name: string) => string): string {
    const index = this.#bodies.push('') - 1
    const body = (this.#bodies[index] = makeBody(`r${index}`))
    if ((this.#characters += body.length) > MAX_CHARACTERS) throw new Unenforceable('it is too large')
    return `r${index}`
  }

  /** `most` may be Infinity. */
  repeat(body: string, least: number, most: number): string {
    if (least > most) throw new Unenforceable('a minimum is above its maximum')
    if (least > MAX_COUNT) throw new Unenforceable(`a minimum is above ${MAX_COUNT}`)
    if (most === 0) return '""'
    const item = this.add(body)
    const limit = most === Infinity ? most : Math.min(most, MAX_COUNT)
    if (least <= MAX_REPEATS && (limit <= MAX_REPEATS || limit === Infinity)) {
      return this.add(`${item}{${least},${limit === Infinity ? '' : limit}}`)
    }
    const rest = this.repeat(body, Math.max(0, least - MAX_REPEATS), limit - MAX_REPEATS)
    const many = `${this.repeat(body, MAX_REPEATS, MAX_REPEATS)} ${rest}`
    return this.add(least >= MAX_REPEATS ? many : `${this.repeat(body, least, MAX_REPEATS - 1)} | ${many}`)
  }

  grammar(root: string): string {
    return [`root ::= ${root}`, ...this.#bodies.map((body, index) => `r${index} ::= ${body}`), ''].join('\n')
  }
}

export function literal(text: string): string {
  return `"${text.replace(/[^ -~]|["\\]/gu, (character) => escaped(character.codePointAt(0)!))}"`
}

export function escaped(codePoint: number): string {
  return `\\U${codePoint.toString(16).padStart(8, '0')}`
}
