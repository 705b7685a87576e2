// Writes server-sent events at the pace of their reader.
import { encodeEvent, EVENT_STREAM } from '@consort/protocol'
import type { EncodedResponse, HeldResponse } from '@consort/runtime'
import { totalLength, type Failure } from '@consort/tensor'
import type { Exchange } from './exchange.ts'

/** A write takes no further event once it has this many bytes. */
const WRITE_BYTES = 16 * 1024

/** The last two keep proxies from holding events back. */
const HEADERS = {
  'Content-Type': `${EVENT_STREAM}; charset=utf-8`,
  'Cache-Control': 'no-cache',
  'X-Accel-Buffering': 'no',
}
const COMMENT = ':\n\n'

interface Event {
  readonly parts: readonly Uint8Array[]
  readonly response: HeldResponse | undefined
}

/**
 * One write is under way at a time, and its responses are released when the kernel has taken it, so a reader that falls
 * behind pauses the producer.
 */
export class EventWriter {
  /** Whether the stall limit is applied by its Connection, as it is unless it is pipelined behind another response. */
  readonly timesItsReader: boolean
  /** Whether it takes no more events. Once this is set, the answer ends after the event that is added next. */
  isComplete = false
  readonly #exchange: Exchange
  /** Oldest first. The producer's window bounds them. */
  readonly #events: Event[] = []
  #isWriting = false

  constructor(exchange: Exchange) {
    this.#exchange = exchange
    this.timesItsReader = exchange.response.socket !== null
  }

  /** The first call sends the head, with the status of `failure` if there is one. Without `json` no event is written. */
  add(json: EncodedResponse['json'] | undefined, response?: HeldResponse, failure?: Failure): void {
    const exchange = this.#exchange
    if (exchange.open) {
      exchange.begin(failure, HEADERS)
      exchange.onProbe = () => this.#isWriting || exchange.response.write(COMMENT)
    }
    const parts = json === undefined ? [] : encodeEvent(json)
    exchange.charge(totalLength(parts))
    this.#events.push({ parts, response })
    if (!this.#isWriting) this.#write()
  }

  /** Releases what has not been written, once the exchange has ended. */
  discard(): void {
    for (const { response } of this.#events.splice(0)) response?.release()
  }

  #write(): void {
    const exchange = this.#exchange
    const events = this.#events
    this.#isWriting = events.length > 0 || this.isComplete
    if (events.length === 0) return void (this.isComplete && exchange.response.end())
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
