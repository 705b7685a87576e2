// The events of a streamed chat or completion as a generating model's responses.
import { errorOfStatus } from '@consort/client'
import { fieldsOf, isRecord, UNFINISHED, type ToolCallDelta } from '@consort/protocol'
import type { Failure } from '@consort/tensor'
import { listOf } from '../remote/describe.ts'
import type { Reply } from '../remote/reply.ts'
import { EventFormat, type FarResponse, type StreamFormat } from '../remote/stream-reply.ts'
import type { Generation } from './generation-request.ts'
import { countOutput, textOutput } from './tensors.ts'

/** OpenAI's own. Others, such as `eos_token`, are words for `stop`. */
const FINISH_REASONS = ['length', 'tool_calls', 'content_filter']
/** vLLM's, for an answer that it gave up. */
const FAILED_REASONS = ['abort', 'error']

export class GenerationFormat extends EventFormat implements StreamFormat {
  readonly #isStreamed: boolean
  /** The text and the tool calls that have not been sent. */
  #text: string
  #toolCalls: ToolCallDelta[] = []
  #toolCallBytes = 0
  #finishReason: string | undefined
  #usage: Readonly<Record<string, unknown>> = {}

  constructor({ isStreamed, echo }: Generation) {
    super()
    this.#isStreamed = isStreamed
    this.#text = echo
  }

  override get heldBytes(): number {
    return super.heldBytes + 2 * this.#text.length + this.#toolCallBytes
  }

  /** The finish reason waits for the end of the stream, since the usage comes after it. */
  decode(event: Buffer, reply: Reply): FarResponse | Failure | undefined {
    const data = event.toString().trim()
    if (data === '[DONE]') return this.#last() ?? { code: 'INTERNAL', message: 'the stream has no finish reason' }
    const chunk: unknown = data === '' ? {} : JSON.parse(data)
    if (!isRecord(chunk)) throw new Error('an event is no JSON object')
    // An error that comes with status 200 may state the status that it would have had.
    if (chunk.error) return errorOfStatus(Number(fieldsOf(chunk.error).code) || reply.status, data)
    // A usage with only one of its counts would have the other reported as 0.
    if (isRecord(chunk.usage) && typeof chunk.usage.completion_tokens === 'number') this.#usage = chunk.usage

    const { message, delta = message, text, finish_reason: reason } = fieldsOf(listOf(chunk.choices)[0])
    const { content = text, refusal, tool_calls: toolCalls } = fieldsOf(delta)
    this.#text += textOf(content) + textOf(refusal)
    for (const call of listOf(toolCalls)) this.#toolCalls.push(toToolCallDelta(call))
    if (listOf(toolCalls).length > 0) this.#toolCallBytes += event.length
    if (typeof reason === 'string' && reason !== '') {
      if (FAILED_REASONS.includes(reason)) return { code: 'INTERNAL', message: `its finish reason is '${reason}'` }
      this.#finishReason = FINISH_REASONS.includes(reason) ? reason : 'stop'
    }
    const hasNews = this.#text !== '' || this.#toolCalls.length > 0
    return this.#isStreamed && hasNews ? this.#takeResponse(UNFINISHED, {}) : undefined
  }

  end(): FarResponse | undefined {
    return this.events.isInsideEvent ? undefined : this.#last()
  }

  #last(): FarResponse | undefined {
    if (this.#finishReason === undefined) return undefined
    return { ...this.#takeResponse(this.#finishReason, this.#usage), final: true }
  }

  #takeResponse(finishReason: string, usage: Readonly<Record<string, unknown>>): FarResponse {
    const outputs = [
      textOutput('text_output', this.#text),
      textOutput('finish_reason', finishReason),
      countOutput('num_input_tokens', usage.prompt_tokens),
      countOutput('num_output_tokens', usage.completion_tokens),
      countOutput('num_cached_tokens', fieldsOf(usage.prompt_tokens_details).cached_tokens),
      textOutput('tool_calls', this.#toolCalls.length > 0 ? JSON.stringify(this.#toolCalls) : ''),
    ]
    this.#text = ''
    this.#toolCalls = []
    this.#toolCallBytes = 0
    return { outputs }
  }
}

/** Some servers give a list of parts, of which those with reasoning have no `text`. */
function textOf(content: unknown): string {
  if (Array.isArray(content)) return content.map((part) => textOf(fieldsOf(part).text)).join('')
  const text = content ?? ''
  if (typeof text !== 'string') throw new Error('its content is neither text nor a list of parts')
  return text
}

/** Servers write null for the fields that a delta lacks. */
function toToolCallDelta(call: unknown): ToolCallDelta {
  const text = (value: unknown) => (typeof value === 'string' && value !== '' ? value : undefined)
  const { index, id, function: called } = fieldsOf(call)
  const { name, arguments: args } = fieldsOf(called)
  if (!Number.isInteger(index) || typeof (args ?? '') !== 'string') {
    throw new Error('a tool call has no index, or arguments that are no string')
  }
  return {
    index: index as number,
    ...(text(id) && { id: text(id), type: 'function' }),
    function: { name: text(name), arguments: text(args) ?? '' },
  }
}
