// The routes that answer with server-sent events: infer_stream and generate_stream.
import { OUTSIDE_SEQUENCE } from '@consort/protocol'
import type { Cancellable, EncodedResponse, HeldResponse } from '@consort/runtime'
import type { Failure } from '@consort/tensor'
import { EventWriter } from './event-writer.ts'
import type { Exchange } from './exchange.ts'
import { receiveBody, receiveJson } from './receive.ts'
import type { Target } from './routes.ts'
import { submit, type Reply } from './submit.ts'

export function inferStream(exchange: Exchange, target: Target): void {
  exchange.retry = 'safe'
  receiveBody(exchange, (body) => submit(exchange, target, body, new EventStream(exchange, 'event')))
}

export function generateStream(exchange: Exchange, target: Target): void {
  receiveJson(exchange, (chunks) =>
    submit(exchange, target, { chunks, jsonLength: undefined }, new EventStream(exchange, 'generate')),
  )
}

class EventStream implements Reply {
  readonly format: 'event' | 'generate'
  readonly timesItsReader: boolean
  running: Cancellable | undefined
  readonly #exchange: Exchange
  readonly #writer: EventWriter

  constructor(exchange: Exchange, format: 'event' | 'generate') {
    const writer = (this.#writer = new EventWriter(exchange))
    this.#exchange = exchange
    this.format = format
    this.timesItsReader = writer.timesItsReader
    exchange.onEnd = () => {
      writer.isComplete = true
      this.running?.cancel()
      writer.discard()
    }
  }

  /** An ensemble repeats its request's place in a sequence on every response, which is no news. */
  tells({ error, flagsOnly, parameters = {} }: HeldResponse): boolean {
    if (error || !flagsOnly) return !error
    return this.format === 'event' && Object.keys(parameters).some((name) => !Object.hasOwn(OUTSIDE_SEQUENCE, name))
  }

  onResponse(response: HeldResponse, final: boolean, encoded: EncodedResponse | undefined): void {
    if (this.#writer.isComplete) return response.release()
    this.#writer.isComplete = final
    if (response.error || encoded || final) this.#add(response, response.error, encoded?.json)
    else response.release()
  }

  onFailure(failure: Failure, wasTurnedAway?: boolean): void {
    if (this.#writer.isComplete) return
    this.#writer.isComplete = true
    if (wasTurnedAway) this.#exchange.retry &&= 'safe'
    // A request that is refused before it runs has no stream.
    if (!this.running && this.#exchange.open) this.#exchange.fail(failure)
    else this.#add(undefined, failure)
  }

  #add(response: HeldResponse | undefined, failure: Failure | undefined, json?: EncodedResponse['json']): void {
    if (failure) json = JSON.stringify({ error: failure.message, explain: failure.explain })
    this.#writer.add(json, response, failure)
  }
}
