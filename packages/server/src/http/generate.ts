// The generate route: a flat object in, and one such object out.
import { EXPLAIN } from '@consort/protocol'
import type { Cancellable, EncodedResponse, HeldResponse } from '@consort/runtime'
import { totalLength, type Failure } from '@consort/tensor'
import { JSON_TYPE, toParts, type Exchange } from './exchange.ts'
import { receiveJson } from './receive.ts'
import type { Target } from './routes.ts'
import { submit, type Reply } from './submit.ts'

export function generate(exchange: Exchange, target: Target): void {
  receiveJson(exchange, (chunks) =>
    submit(exchange, target, { chunks, jsonLength: undefined }, new OnlyReply(exchange)),
  )
}

/** Answers with a model's response once it is known to be the only one. */
class OnlyReply implements Reply {
  readonly format = 'generate'
  running: Cancellable | undefined
  readonly #exchange: Exchange
  #body: readonly Uint8Array[] | undefined

  constructor(exchange: Exchange) {
    this.#exchange = exchange
    exchange.onEnd = () => this.running?.cancel()
  }

  tells({ error, flagsOnly, explainsOnly }: HeldResponse): boolean {
    return !error && !flagsOnly && !explainsOnly
  }

  onFailure(failure: Failure): void {
    this.#exchange.fail(failure)
    // Its answer may wait behind another on the connection.
    this.running?.cancel()
  }

  onResponse(response: HeldResponse, final: boolean, encoded: EncodedResponse | undefined): void {
    if (this.#exchange.open) this.#take(response, final, encoded)
    response.release()
  }

  #take(response: HeldResponse, final: boolean, encoded: EncodedResponse | undefined): void {
    if (response.error) return this.onFailure(response.error)
    if (encoded) {
      if (this.#body) return this.onFailure(notExactlyOne(response, 'several'))
      this.#body = toParts(encoded.json)
      this.#exchange.charge(totalLength(this.#body))
    }
    if (!final) return
    if (!this.#body) return this.onFailure(notExactlyOne(response, 'none'))
    if (!response.explainsOnly) return this.#exchange.send(200, JSON_TYPE, this.#body)
    const [first, ...rest] = this.#body
    const start = Buffer.from(`{"${EXPLAIN}":${JSON.stringify(response.parameters![EXPLAIN])},`)
    this.#exchange.send(200, JSON_TYPE, [start, first!.subarray(1), ...rest])
  }
}

function notExactlyOne({ modelName }: HeldResponse, count: string): Failure {
  const message = `generate expects model to produce exactly 1 response, but '${modelName}' gave ${count}; use generate_stream`
  return { code: 'INTERNAL', message }
}
