import { encodeEvent, EVENT_STREAM } from '@consort/protocol'
import type { Cancellable, HeldResponse, InferListener } from '@consort/runtime'
import { toFailure, type Failure } from '@consort/tensor'
import type { Exchange } from './exchange.ts'

/** A write takes no further event once it has this many characters. */
const WRITE_LENGTH = 16 * 1024

/** The last two keep proxies from holding events back. */
const HEADERS = {
  'Content-Type': `${EVENT_STREAM}; charset=utf-8`,
  'Cache-Control': 'no-cache',
  'X-Accel-Buffering': 'no',
}
const COMMENT = ':\n\n'

/** One line of JSON, or undefined for a response that has nothing to tell. It may throw. */
type ToEvent = (response: HeldResponse) => string | undefined

/**
 * Writes a model's responses as server-sent events. One write is under way at a time, and its responses are released
 * when the kernel has taken it, so a reader that falls behind pauses the producer. The runtime calls it, so it never throws.
 */
export class EventStream implements InferListener {
  running: Cancellable | undefined
  readonly timesItsReader: boolean
  readonly #exchange: Exchange
  readonly #toEvent: ToEvent
  /** Oldest first. The producer's window bounds them. */
  readonly #waiting: HeldResponse[] = []
  /** Those of the write that is under way, if one is. */
  #writing: HeldResponse[] | undefined
  /** Whether nothing more will be taken from the model. */
  #ended = false
  /** Goes out after the responses. */
  #failure: Failure | undefined

  constructor(exchange: Exchange, toEvent: ToEvent) {
    this.#exchange = exchange
    this.#toEvent = toEvent
    // Its Connection does, unless it is pipelined behind another response.
    this.timesItsReader = exchange.response.socket !== null
    exchange.onProbe = () => this.#writing || exchange.response.write(COMMENT)
    exchange.onEnd = () => {
      this.#abandon()
      releaseEach(this.#writing ?? [])
    }
  }

  onResponse(response: HeldResponse, final: boolean): void {
    if (this.#ended) return response.release()
    this.#waiting.push(response)
    this.#ended = final
    this.#write()
  }

  onFailure(failure: Failure): void {
    if (this.#ended) return
    this.#ended = true
    // A request that is refused before it runs has no stream.
    if (!this.running && this.#exchange.open) {
      this.#exchange.onProbe = undefined
      return this.#exchange.fail(failure)
    }
    this.#failure = failure
    this.#write()
  }

  #write(): void {
    if (this.#writing || (this.#waiting.length === 0 && !this.#ended)) return
    const exchange = this.#exchange
    const writing: HeldResponse[] = (this.#writing = [])
    let text = ''
    const add = (json: string, failure?: Failure): void => {
      if (exchange.open) exchange.begin(failure, HEADERS)
      text += encodeEvent(json)
    }
    const addError = (failure: Failure): void =>
      add(JSON.stringify({ error: failure.message, explain: failure.explain }), failure)

    try {
      while (this.#waiting.length > 0 && text.length < WRITE_LENGTH) {
        const response = this.#waiting.shift()!
        writing.push(response)
        const json = response.error ? undefined : this.#toEvent(response)
        if (response.error) addError(response.error)
        else if (json !== undefined) add(json)
      }
    } catch (error) {
      this.#failure = toFailure(error)
      this.#abandon()
    }

    const isLast = this.#ended && this.#waiting.length === 0
    if (isLast && this.#failure) addError(this.#failure)
    if (isLast && exchange.open) exchange.begin(undefined, HEADERS)
    const bytes = Buffer.from(text)
    exchange.charge(bytes.length)
    exchange.write([bytes], isLast ? () => exchange.response.end() : this.#onWritten)
  }

  readonly #onWritten = (): void => {
    this.#exchange.refund()
    // What the releases bring in waits, and goes out together.
    releaseEach(this.#writing!)
    this.#writing = undefined
    this.#write()
  }

  #abandon(): void {
    this.#ended = true
    this.running?.cancel()
    releaseEach(this.#waiting)
  }
}

function releaseEach(responses: HeldResponse[]): void {
  for (const response of responses.splice(0)) response.release()
}
