// A model's responses as a completion or a chat completion, whole or in chunks.
import { randomUUID } from 'node:crypto'
import { StringDecoder } from 'node:string_decoder'
import { isRecord } from '../values.ts'
import type { GeneratedAnswer } from './answers.ts'
import { badOutput } from './errors.ts'
import { elementOf, sumOf, type RouteOutputs } from './outputs.ts'
import type { GenerationOptions } from './requests.ts'
import { UNFINISHED, type ToolCallDelta } from './tensors.ts'

interface ToolCall {
  readonly id: string
  readonly type: 'function'
  readonly function: { name: string; arguments: string }
}

/** What one request to the model has given so far. A stream keeps none of its text. */
class Choice {
  /** A character may be split between two responses. */
  readonly decoder = new StringDecoder()
  readonly calls = new Map<number, ToolCall>()
  text = ''
  hasBegun = false
  reason: string | undefined
  inputTokens: number | undefined
  outputTokens: number | undefined
  cachedTokens = 0

  get finishReason(): string {
    return this.reason ?? (this.calls.size > 0 ? 'tool_calls' : 'stop')
  }
}

export class Completion {
  readonly #isChat: boolean
  readonly #options: GenerationOptions
  readonly #head: object
  readonly #choices: readonly Choice[]
  #textLength = 0

  constructor(route: 'chat' | 'completions', model: string, choiceCount: number, options: GenerationOptions) {
    const isChat = (this.#isChat = route === 'chat')
    this.#options = options
    this.#head = {
      id: `${isChat ? 'chatcmpl' : 'cmpl'}-${randomUUID()}`,
      object: !isChat ? 'text_completion' : options.isStreamed ? 'chat.completion.chunk' : 'chat.completion',
      created: Math.floor(Date.now() / 1000),
      model,
    }
    this.#choices = Array.from({ length: choiceCount }, () => new Choice())
  }

  /** Takes a response of a choice. In a stream it gives the chunk for that, if there is anything to tell. */
  add(index: number, outputs: RouteOutputs, isFinal: boolean): GeneratedAnswer | undefined {
    const choice = this.#choices[index]!
    const text = choice.decoder.write(elementOf(outputs, 'text_output')) + (isFinal ? choice.decoder.end() : '')
    const callsJson = this.#isChat ? elementOf(outputs, 'tool_calls').toString() : ''
    const deltas = parseDeltas(callsJson).map((delta) => this.#addToCall(choice, delta))
    const reason = elementOf(outputs, 'finish_reason').toString()
    if (reason !== '' && reason !== UNFINISHED) choice.reason = reason
    // A remote server may count only at the end, and until then a model says 0.
    const [inputTokens, outputTokens] = [sumOf(outputs.num_input_tokens), sumOf(outputs.num_output_tokens)]
    if (inputTokens !== undefined) choice.inputTokens = Math.max(choice.inputTokens ?? 0, inputTokens)
    if (outputTokens !== undefined) choice.outputTokens = (choice.outputTokens ?? 0) + outputTokens
    choice.cachedTokens = Math.max(choice.cachedTokens, sumOf(outputs.num_cached_tokens) ?? 0)

    const textLength = text.length + callsJson.length
    if (!this.#options.isStreamed) {
      choice.text += text
      this.#textLength += textLength
      return undefined
    }
    const isFirst = !choice.hasBegun
    choice.hasBegun = true
    if (!isFirst && !isFinal && text === '' && deltas.length === 0) return undefined
    const delta = {
      role: isFirst ? 'assistant' : undefined,
      content: isFirst || text !== '' ? text : undefined,
      tool_calls: deltas.length > 0 ? deltas : undefined,
    }
    const content = this.#isChat ? { delta } : { text }
    const choices = [{ index, ...content, logprobs: null, finish_reason: isFinal ? choice.finishReason : null }]
    return this.#answer(choices, this.#options.includesUsage ? null : undefined, textLength)
  }

  /** For a request that is not streamed, once every choice has ended. */
  whole(): GeneratedAnswer {
    const choices = this.#choices.map(({ text, calls, finishReason }, index) => {
      const tools = calls.size > 0 && { content: text || null, tool_calls: [...calls.values()] }
      const content = this.#isChat
        ? { message: { role: 'assistant', content: text, refusal: null, ...tools } }
        : { text }
      return { index, ...content, logprobs: null, finish_reason: finishReason }
    })
    return this.#answer(choices, this.#usage(), this.#textLength)
  }

  /** The last chunk of a stream, if the client has asked for it and the model has counted. */
  usageChunk(): object | undefined {
    const usage = this.#options.includesUsage ? this.#usage() : undefined
    return usage && this.#answer([], usage, 0).body
  }

  #answer(choices: readonly object[], usage: object | null | undefined, textLength: number): GeneratedAnswer {
    return { kind: 'generated', body: { ...this.#head, choices, usage }, textLength }
  }

  /** Gives the delta as a client expects it, which is with an id and a type if it is the first of its call. */
  #addToCall({ calls }: Choice, { index, id, function: { name, arguments: text } }: ToolCallDelta): ToolCallDelta {
    const isFirst = !calls.has(index)
    if (isFirst)
      calls.set(index, { id: id || `call_${randomUUID()}`, type: 'function', function: { name: '', arguments: '' } })
    const call = calls.get(index)!
    if (!this.#options.isStreamed) {
      call.function.name ||= name ?? ''
      call.function.arguments += text
    }
    return {
      index,
      ...(isFirst && { id: call.id, type: call.type }),
      function: { ...(name && { name }), arguments: text },
    }
  }

  /** A prompt counts once, however many choices it has. */
  #usage(): object | undefined {
    let [prompt, cached, completion] = [0, 0, 0]
    for (const [index, { inputTokens, cachedTokens, outputTokens }] of this.#choices.entries()) {
      // Every prompt has a token, so 0 means that they were not counted.
      if (!inputTokens || outputTokens === undefined) return undefined
      if (index % this.#options.choicesPerPrompt === 0) {
        prompt += inputTokens
        cached += cachedTokens
      }
      completion += outputTokens
    }
    const details = cached > 0 && { prompt_tokens_details: { cached_tokens: cached } }
    return { prompt_tokens: prompt, completion_tokens: completion, total_tokens: prompt + completion, ...details }
  }
}

function parseDeltas(json: string): ToolCallDelta[] {
  try {
    const deltas: unknown = JSON.parse(json || '[]')
    if (Array.isArray(deltas) && deltas.every(isDelta)) return deltas
  } catch {
    // The message below says what is expected.
  }
  throw badOutput('tool_calls', 'is not a JSON array of {index, id?, function: {name?, arguments}}')
}

function isDelta(value: unknown): value is ToolCallDelta {
  if (!isRecord(value) || !Number.isInteger(value.index) || !isRecord(value.function)) return false
  return [value.id ?? '', value.function.name ?? '', value.function.arguments].every((text) => typeof text === 'string')
}
