// The generate routes: a flat object in, and out one such object or a stream of them.
import { decodeGenerateRequest, encodeGenerateResponse, EXPLAIN } from '@consort/protocol'
import type { Cancellable, HeldResponse, InferListener } from '@consort/runtime'
import { ConsortError, type Failure } from '@consort/tensor'
import { EventStream } from './event-stream.ts'
import { JSON_TYPE, type Exchange } from './exchange.ts'
import { forwardHeaders } from './forwarding.ts'
import { receiveJson, reserveFor } from './receive.ts'
import type { Target } from './routes.ts'

interface Reply extends InferListener {
  running: Cancellable | undefined
}

export function generate(exchange: Exchange, target: Target): void {
  submit(exchange, target, () => new OnlyReply(exchange))
}

export function generateStream(exchange: Exchange, target: Target): void {
  submit(exchange, target, () => new EventStream(exchange, toEvent))
}

function toEvent(response: HeldResponse): string | undefined {
  return response.flagsOnly ? undefined : encodeGenerateResponse(response)
}

function submit(exchange: Exchange, { name, version }: Target, makeReply: () => Reply): void {
  receiveJson(exchange, (chunks) => {
    const model = exchange.context.service.model(name, version)
    const request = forwardHeaders(exchange, decodeGenerateRequest(chunks, model.config, reserveFor(exchange)))
    // From here the runtime counts its own copy.
    exchange.refund()
    const reply = makeReply()
    reply.running = model.infer(request, reply, exchange.request.headers)
  })
}

/** Answers with a model's response once it is known to be the only one. The runtime calls it, so it never throws. */
class OnlyReply implements Reply {
  running: Cancellable | undefined
  readonly #exchange: Exchange
  #body: string | undefined

  constructor(exchange: Exchange) {
    this.#exchange = exchange
    exchange.onEnd = () => this.running?.cancel()
  }

  onFailure(failure: Failure): void {
    this.#exchange.fail(failure)
  }

  onResponse(response: HeldResponse, final: boolean): void {
    try {
      if (this.#exchange.open) this.#take(response, final)
    } catch (error) {
      this.#exchange.failWith(error)
      this.running?.cancel()
    }
    response.release()
  }

  #take(response: HeldResponse, final: boolean): void {
    if (response.error) return this.#fail(response.error)
    if (!response.flagsOnly && !response.explainsOnly) {
      if (this.#body) throw notExactlyOne(response, 'several')
      this.#body = encodeGenerateResponse(response)
      this.#exchange.charge(this.#body.length)
    }
    if (!final) return
    if (!this.#body) throw notExactlyOne(response, 'none')
    const explain = response.explainsOnly ? `"${EXPLAIN}":${JSON.stringify(response.parameters![EXPLAIN])},` : ''
    this.#exchange.send(200, JSON_TYPE, explain ? `{${explain}${this.#body.slice(1)}` : this.#body)
  }

  #fail(failure: Failure): void {
    this.#exchange.fail(failure)
    // Its answer may wait behind another on the connection.
    this.running?.cancel()
  }
}

function notExactlyOne({ modelName }: HeldResponse, count: string): ConsortError {
  return new ConsortError(
    'INTERNAL',
    `generate expects model to produce exactly 1 response, but '${modelName}' gave ${count}; use generate_stream`,
  )
}
