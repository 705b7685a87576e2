// The routes that answer with server-sent events: infer_stream and generate_stream.
import { encodeEvent, EVENT_STREAM, OUTSIDE_SEQUENCE } from '@consort/protocol'
import type { Cancellable, EncodedResponse, HeldResponse } from '@consort/runtime'
import { totalLength, type Failure } from '@consort/tensor'
import type { Exchange } from './exchange.ts'
import { receiveBody, receiveJson } from './receive.ts'
import type { Target } from './routes.ts'
import { submit, type Reply } from './submit.ts'

/** A write takes no further event once it has this many bytes. */
const WRITE_BYTES = 16 * 1024

/** The last two keep proxies from holding events back. */
const HEADERS = {
  'Content-Type': `${EVENT_STREAM}; charset=utf-8`,
  'Cache-Control': 'no-cache',
  'X-Accel-Buffering': 'no',
}
const COMMENT = ':\n\n'

export function inferStream(exchange: Exchange, target: Target): void {
  receiveBody(exchange, (body) => submit(exchange, target, body, new EventStream(exchange, 'event')))
}

export function generateStream(exchange: Exchange, target: Target): void {
  receiveJson(exchange, (chunks) =>
    submit(exchange, target, { chunks, jsonLength: undefined }, new EventStream(exchange, 'generate')),
  )
}

interface Event {
  readonly parts: readonly Uint8Array[]
  readonly response: HeldResponse | undefined
}

/**
 * One write is under way at a time, and its responses are released when the kernel has taken it, so a reader that falls
 * behind pauses the producer.
 */
class EventStream implements Reply {
  readonly format: 'event' | 'generate'
  readonly timesItsReader: boolean
  running: Cancellable | undefined
  readonly #exchange: Exchange
  /** Oldest first. The producer's window bounds them. */
  readonly #events: Event[] = []
  #isWriting = false
  /** Whether nothing more will be taken from the model. */
  #isComplete = false

  constructor(exchange: Exchange, format: 'event' | 'generate') {
    this.#exchange = exchange
    this.format = format
    // Its Connection does, unless it is pipelined behind another response.
    this.timesItsReader = exchange.response.socket !== null
    exchange.onEnd = () => {
      this.#isComplete = true
      this.running?.cancel()
      for (const { response } of this.#events.splice(0)) response?.release()
    }
  }

  /** An ensemble repeats its request's place in a sequence on every response, which is no news. */
  tells({ error, flagsOnly, parameters = {} }: HeldResponse): boolean {
    if (error || !flagsOnly) return !error
    return this.format === 'event' && Object.keys(parameters).some((name) => !Object.hasOwn(OUTSIDE_SEQUENCE, name))
  }

  onResponse(response: HeldResponse, final: boolean, encoded: EncodedResponse | undefined): void {
    if (this.#isComplete) return response.release()
    this.#isComplete = final
    if (response.error || encoded || final) this.#add(response, response.error, encoded?.json)
    else response.release()
  }

  onFailure(failure: Failure): void {
    if (this.#isComplete) return
    this.#isComplete = true
    // A request that is refused before it runs has no stream.
    if (!this.running && this.#exchange.open) this.#exchange.fail(failure)
    else this.#add(undefined, failure)
  }

  #add(response: HeldResponse | undefined, failure: Failure | undefined, json?: EncodedResponse['json']): void {
    const exchange = this.#exchange
    if (exchange.open) {
      exchange.begin(failure, HEADERS)
      exchange.onProbe = () => this.#isWriting || exchange.response.write(COMMENT)
    }
    if (failure) json = JSON.stringify({ error: failure.message, explain: failure.explain })
    const parts = json === undefined ? [] : encodeEvent(json)
    exchange.charge(totalLength(parts))
    this.#events.push({ parts, response })
    if (!this.#isWriting) this.#write()
  }

  #write(): void {
    const exchange = this.#exchange
    const events = this.#events
    this.#isWriting = events.length > 0 || this.#isComplete
    if (events.length === 0) return void (this.#isComplete && exchange.response.end())
    let count = 0
    let byteLength = 0
    while (count < events.length && byteLength < WRITE_BYTES) byteLength += totalLength(events[count++]!.parts)
    const parts = events.slice(0, count).flatMap(({ parts }) => parts)
    exchange.write(byteLength < 2 * WRITE_BYTES ? [Buffer.concat(parts)] : parts, () => {
      exchange.refund(byteLength)
      // What the releases bring in waits, and goes out together.
      for (const { response } of events.splice(0, count)) response?.release()
      this.#write()
    })
  }
}
