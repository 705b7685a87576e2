// Splits a stream of text into an answer's words and its tool calls. A grammar has made the calls, so they are well formed.
import { randomBytes } from 'node:crypto'
import type { ToolCallDelta } from '@consort/protocol'
import { StringFinder } from '../text.ts'
import type { CallPlan } from './tools.ts'

export class CallReader {
  readonly #plan: CallPlan
  readonly #constrain: (grammar: string) => void
  readonly #finder: StringFinder
  /** In `words` a call may still start, and in `only words` none can. `syntax` is the text before a name. */
  #state: 'words' | 'only words' | 'syntax' | 'name' | 'arguments' = 'words'
  /** What has been read in this state, or held back in `words`. */
  #read = ''
  /** The text that ends the `syntax` state. */
  #expected = ''
  #index = -1
  #depth = 0
  #string: 'outside' | 'inside' | 'escaped' = 'outside'

  /** `constrain` is given the grammar for the rest of an answer that was free until its first call. */
  constructor(plan: CallPlan, constrain: (grammar: string) => void) {
    this.#plan = plan
    this.#constrain = constrain
    this.#finder = new StringFinder([plan.trigger])
  }

  get hasCalls(): boolean {
    return this.#state !== 'words' && this.#state !== 'only words'
  }

  /** Whether the trigger starts with this text of a token. */
  startsCall(piece: string): boolean {
    return this.#plan.trigger.startsWith(piece)
  }

  push(piece: string): { text: string; deltas: ToolCallDelta[] } {
    if (this.#state === 'only words') return { text: piece, deltas: [] }
    if (this.hasCalls) return { text: '', deltas: this.#readCalls(piece) }

    const { syntax, trigger, isAnchored, grammarAfter } = this.#plan
    const { before, after } = this.#finder.push(piece)
    if (isAnchored && before.trim() !== '') {
      this.#state = 'only words'
      return { text: this.#read + before + (after === undefined ? this.#finder.flush() : trigger + after), deltas: [] }
    }
    // White space is held back, since that before a call is not part of the words.
    const words = this.#read + before
    const text = words.trimEnd()
    this.#read = words.slice(text.length)
    if (after === undefined) return { text, deltas: [] }

    const rest = syntax.open.slice(trigger.length)
    if (!grammarAfter) return (this.#expect(rest), { text, deltas: this.#readCalls(after) })
    // No grammar chose the token that ended the trigger, so only as much of its text counts as fits the syntax.
    let fitting = 0
    while (fitting < rest.length && after[fitting] === rest[fitting]) fitting++
    this.#expect(rest.slice(fitting))
    this.#constrain(grammarAfter(rest.slice(fitting)))
    return { text, deltas: [] }
  }

  /** The words that were held back, once an answer without calls has ended. */
  flush(): string {
    return this.#state === 'words' ? this.#read + this.#finder.flush() : ''
  }

  #expect(text: string): void {
    this.#state = text === '' ? 'name' : 'syntax'
    this.#expected = text
    this.#read = ''
  }

  #readCalls(piece: string): ToolCallDelta[] {
    const { middle, between, close } = this.#plan.syntax
    const deltas: ToolCallDelta[] = []
    for (const character of piece) {
      if (this.#state === 'arguments') {
        deltas.push({ index: this.#index, function: { arguments: character } })
        // With one call allowed, nothing follows `close`.
        if (this.#endsArguments(character)) this.#expect(between ?? `${close} `)
        continue
      }
      this.#read += character
      if (this.#state === 'syntax' && this.#read === this.#expected) this.#expect('')
      else if (this.#state === 'name' && this.#read.endsWith(middle)) {
        // Mistral's templates refuse an id that is not nine letters or digits when it comes back.
        const id = randomBytes(5).toString('hex').slice(1)
        const name = this.#read.slice(0, -middle.length)
        deltas.push({ index: ++this.#index, id, type: 'function', function: { name, arguments: '' } })
        this.#state = 'arguments'
      }
    }
    return deltas
  }

  #endsArguments(character: string): boolean {
    if (this.#string === 'escaped') this.#string = 'inside'
    else if (character === '"') this.#string = this.#string === 'inside' ? 'outside' : 'inside'
    else if (this.#string === 'inside') this.#string = character === '\\' ? 'escaped' : 'inside'
    else if (character === '{') this.#depth++
    else if (character === '}') return --this.#depth === 0
    return false
  }
}
