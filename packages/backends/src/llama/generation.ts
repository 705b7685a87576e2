// One request's answer: what each new token adds to it, and when it ends.
import { invalidArgument } from '@consort/tensor'
import type { Sequence } from './batcher.ts'
import { CallReader } from './chat/call-reader.ts'
import type { Engine } from './engine.ts'
import type { AddonSampler } from './library.ts'
import type { GenerationRequest } from './request.ts'
import type { FinishReason, Responder } from './responder.ts'
import { compileGrammar, Sampler } from './sampler.ts'
import { Detokenizer, StringFinder } from './text.ts'

export class Generation implements Sequence {
  readonly tokens: number[]
  isConstrained = false
  readonly #engine: Engine
  readonly #request: GenerationRequest
  readonly #responder: Responder
  readonly #sampler: Sampler
  readonly #detokenizer: Detokenizer
  readonly #stops: StringFinder
  readonly #calls: CallReader | undefined
  /** The count of all tokens at which the answer is cut off. */
  readonly #maxLength: number

  constructor(engine: Engine, request: GenerationRequest, prompt: readonly number[], responder: Responder) {
    const { grammar, calls, sampling } = request
    const compiled = grammar && compileGrammar(engine, grammar)
    // A grammar that is needed only once a call starts must be refused now, if at all.
    if (calls?.grammarAfter) compileGrammar(engine, calls.grammarAfter(''))
    const banned = engine.model.tokenize(request.banned ?? '', true)
    this.tokens = [...prompt]
    this.#engine = engine
    this.#request = request
    this.#responder = responder
    this.#sampler = new Sampler(engine, sampling, this.tokens, banned.length === 1 ? banned[0] : undefined)
    this.#detokenizer = new Detokenizer(engine.model)
    this.#stops = new StringFinder(sampling.stop ?? [])
    this.#calls = calls && new CallReader(calls, (text) => this.#constrain(compileGrammar(engine, text)))
    this.#maxLength = Math.min(prompt.length + request.maxTokens, engine.contextSize)
    if (compiled) this.#constrain(compiled)
  }

  get sampler(): AddonSampler {
    return this.#sampler.addon
  }

  get isCancelled(): boolean {
    return this.#responder.failure !== undefined
  }

  accept(token: number): boolean {
    const { model } = this.#engine
    this.#responder.countToken()
    if (model.isEogToken(token) && !this.#request.sampling.ignore_eos) {
      return this.#finish(this.#calls?.hasCalls ? 'tool_calls' : 'stop')
    }
    this.#sampler.accept(token)
    // A grammar reads a special token as its text, and such a token may start a call.
    const showsSpecial = this.isConstrained || this.#calls?.startsCall(model.detokenize([token], true)) === true
    const piece = this.#detokenizer.push(token, showsSpecial)
    const { text, deltas } = this.#calls?.push(piece) ?? { text: piece, deltas: [] }
    if (this.#passText(text)) return (this.#responder.finish('stop'), false)
    if (deltas.length > 0) this.#responder.add(this.#stops.flush(), deltas)
    if (this.tokens.length >= this.#maxLength) return this.#finish('length')
    this.#responder.flush()
    return true
  }

  #constrain(grammar: object): void {
    this.#sampler.constrain(grammar)
    this.isConstrained = true
  }

  /** Says whether a stop string has ended the answer. */
  #passText(text: string): boolean {
    const { before, after } = this.#stops.push(text)
    this.#responder.add(before)
    return after !== undefined
  }

  #finish(reason: FinishReason): false {
    const held = this.#calls?.hasCalls ? '' : (this.#calls?.flush() ?? '') + this.#detokenizer.flush()
    const isStopped = this.#passText(held)
    this.#responder.add(this.#stops.flush())
    this.#responder.finish(isStopped ? 'stop' : reason)
    return false
  }
}

/** The prompt's tokens, which leave room in the context for an answer. */
export function tokenizePrompt({ model, contextSize }: Engine, { prompt, isTemplated }: GenerationRequest): number[] {
  const tokens = model.tokenize(prompt, true)
  const { bos, shouldPrependBosToken } = model.tokens
  if (!isTemplated && shouldPrependBosToken && bos !== null && tokens[0] !== bos) tokens.unshift(bos)
  const subject = `the prompt in '${isTemplated ? 'messages' : 'text_input'}'`
  if (tokens.length === 0) throw invalidArgument(`${subject} is empty`)
  if (tokens.length >= contextSize) {
    throw invalidArgument(
      `${subject} has ${tokens.length} tokens, but the context holds ${contextSize}, the answer included`,
    )
  }
  return tokens
}
