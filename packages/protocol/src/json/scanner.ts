// The exact JSON reader, for what `JSON.parse` would round or refuse.
import { invalidArgument, type ConsortError } from '@consort/tensor'
import { lineAndColumn } from '../text.ts'
import { describe } from '../values.ts'
import { hintAt } from './hints.ts'

/** Room for tensor data nested 100 deep, inside the request around it. */
export const MAX_DEPTH = 104
/** Two bytes of text make an object of dozens, so a limit on the text alone would not protect the heap. */
export const MAX_CONTAINERS = 2 ** 22

const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y
const INTEGER = /^-?\d+$/
const WORDS = Object.entries({ true: true, false: false, null: null, NaN, Infinity, '-Infinity': -Infinity })

export function scanJson(text: string, uniqueKeys = false): unknown {
  return new Scanner(text, uniqueKeys).document()
}

class Scanner {
  readonly #text: string
  readonly #uniqueKeys: boolean
  #at = 0
  #containers = 0

  constructor(text: string, uniqueKeys: boolean) {
    this.#text = text
    this.#uniqueKeys = uniqueKeys
  }

  document(): unknown {
    const value = this.#value(0)
    if (this.#peek() !== undefined) throw this.#expected('the end')
    return value
  }

  #value(depth: number): unknown {
    switch (this.#peek()) {
      case '[':
        return this.#list(']', depth, () => this.#value(depth + 1))
      case '{':
        return this.#object(depth)
      case '"':
        return this.#string()
      default:
        return this.#number() ?? this.#word()
    }
  }

  #list<Member>(close: string, depth: number, member: () => Member): Member[] {
    if (depth === MAX_DEPTH) throw this.#failure(`it is nested more than ${MAX_DEPTH} deep`)
    if (++this.#containers > MAX_CONTAINERS) {
      throw this.#failure(`it has more than ${MAX_CONTAINERS} arrays and objects; send tensor data flat or as binary`)
    }
    this.#at++
    const members: Member[] = []
    if (this.#accept(close)) return members
    do members.push(member())
    while (this.#accept(','))
    if (!this.#accept(close)) throw this.#expected(`',' or '${close}'`)
    return members
  }

  #object(depth: number): object {
    const seen = this.#uniqueKeys ? new Set<string>() : undefined
    // Unlike an assignment, this makes `__proto__` an ordinary key.
    return Object.fromEntries(this.#list('}', depth, () => this.#entry(depth + 1, seen)))
  }

  #entry(depth: number, seen: Set<string> | undefined): [string, unknown] {
    if (this.#peek() !== '"') throw this.#expected('a key in double quotes')
    const key = this.#string()
    if (seen?.has(key)) throw this.#failure(`key ${describe(key)} is given twice`)
    seen?.add(key)
    if (!this.#accept(':')) throw this.#expected("':'")
    return [key, this.#value(depth)]
  }

  #string(): string {
    const text = this.#text
    let end = this.#at + 1
    while (end < text.length && text[end] !== '"') end += text[end] === '\\' ? 2 : 1
    try {
      const value = JSON.parse(text.slice(this.#at, end + 1)) as string
      this.#at = end + 1
      return value
    } catch {
      throw this.#expected('a closed string with valid escapes and no control characters')
    }
  }

  #number(): number | bigint | undefined {
    NUMBER.lastIndex = this.#at
    if (!NUMBER.test(this.#text)) return undefined
    const token = this.#text.slice(this.#at, NUMBER.lastIndex)
    this.#at = NUMBER.lastIndex
    const value = Number(token)
    const size = Math.abs(value)
    return size > Number.MAX_SAFE_INTEGER && size <= 2 ** 64 && INTEGER.test(token) ? BigInt(token) : value
  }

  #word(): unknown {
    for (const [word, value] of WORDS) {
      if (!this.#text.startsWith(word, this.#at)) continue
      this.#at += word.length
      return value
    }
    throw this.#expected('a value')
  }

  /** The next character that is not white space. */
  #peek(): string | undefined {
    let next = this.#text[this.#at]
    while (next === ' ' || next === '\n' || next === '\r' || next === '\t') next = this.#text[++this.#at]
    return next
  }

  #accept(character: string): boolean {
    if (this.#peek() !== character) return false
    this.#at++
    return true
  }

  #expected(what: string): ConsortError {
    const rest = this.#text.slice(this.#at)
    return this.#failure(
      `expected ${what}, but found ${rest === '' ? 'the end' : describe(rest)}${hintAt(this.#text, this.#at)}`,
    )
  }

  #failure(reason: string): ConsortError {
    return invalidArgument(`failed to parse the JSON at ${lineAndColumn(this.#text, this.#at)}: ${reason}`)
  }
}
