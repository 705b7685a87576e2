// Sends an answer. Generation never waits for the reader: what a slow one is not ready for is joined into one response,
// which the context's size bounds.
import { UNFINISHED, type ToolCallDelta } from '@consort/protocol'
import { CANCELLED } from '@consort/scheduler'
import { encodeTensor, type Failure } from '@consort/tensor'
import type { InstanceCall, ModelSpec, Send, Value } from '@consort/workers/host'

export type FinishReason = 'stop' | 'length' | 'tool_calls'

export class Responder {
  /** How many of the prompt's tokens a slot had already. */
  cachedTokens = 0
  readonly #spec: ModelSpec
  readonly #call: InstanceCall
  readonly #send: Send
  readonly #inputTokens: number
  /** In `holding`, the reader has no room, or wants only the whole answer. */
  #state: 'sending' | 'holding' | 'ended'
  #failure: Failure | undefined
  #text = ''
  #deltas: ToolCallDelta[] = []
  #outputTokens = 0

  constructor(spec: ModelSpec, call: InstanceCall, send: Send, streams: boolean, inputTokens: number) {
    this.#spec = spec
    this.#call = call
    this.#send = send
    this.#state = streams ? 'sending' : 'holding'
    this.#inputTokens = inputTokens
  }

  /** Set once nothing more can be sent. */
  get failure(): Failure | undefined {
    return this.#call.request.isCancelled ? CANCELLED : this.#failure
  }

  countToken(): void {
    this.#outputTokens++
  }

  add(text: string, deltas: readonly ToolCallDelta[] = []): void {
    this.#text += text
    for (const delta of deltas) {
      const last = this.#deltas.at(-1)
      if (last?.index !== delta.index) this.#deltas.push(delta)
      else this.#deltas[this.#deltas.length - 1] = withMoreArguments(last, delta.function.arguments)
    }
  }

  /** Sends what has been added, now or when the reader has room. */
  flush(): void {
    if (this.#state !== 'sending' || this.#failure || (this.#text === '' && this.#deltas.length === 0)) return
    const outcome = this.#send(this.#take(UNFINISHED), false)
    if (!(outcome instanceof Promise)) return void (this.#failure = outcome)
    this.#state = 'holding'
    void outcome.then((failure) => {
      if (this.#state === 'ended') return
      this.#state = 'sending'
      this.#failure = failure
      this.flush()
    })
  }

  /** The last response does not wait for room, so a reader that has stalled keeps no slot from other requests. */
  finish(reason: FinishReason): void {
    this.#failure ??= this.#send(this.#take(reason), true) as Failure | undefined
    this.end()
  }

  /** Nothing is sent after this. */
  end(): void {
    this.#state = 'ended'
  }

  #take(reason: FinishReason | typeof UNFINISHED): Value[] {
    const fields: Record<string, string | number> = {
      text_output: this.#text,
      finish_reason: reason,
      num_input_tokens: this.#inputTokens,
      num_output_tokens: this.#outputTokens,
      num_cached_tokens: this.cachedTokens,
      tool_calls: this.#deltas.length > 0 ? JSON.stringify(this.#deltas) : '',
    }
    this.#text = ''
    this.#deltas = []
    this.#outputTokens = 0
    const values: Value[] = []
    for (const index of this.#call.outputs) {
      const { name, datatype } = this.#spec.outputs[index]!
      values[index] = encodeTensor(name, { shape: [1], data: [fields[name]!] }, datatype)
    }
    return values
  }
}

function withMoreArguments(delta: ToolCallDelta, more: string): ToolCallDelta {
  return { ...delta, function: { ...delta.function, arguments: delta.function.arguments + more } }
}
