// The generate routes: a flat object in, and out one such object or a stream of them.
import { decodeGenerateRequest, encodeGenerateResponse } from '@consort/protocol'
import type { Cancellable, HeldResponse, InferListener } from '@consort/runtime'
import { ConsortError, type Failure } from '@consort/tensor'
import { EventStream } from './event-stream.ts'
import type { Exchange } from './exchange.ts'
import { forwardHeaders } from './forwarding.ts'
import { JSON_TYPE } from './head.ts'
import { receiveJson, reserveFor } from './receive.ts'
import type { Target } from './routes.ts'

interface Reply extends InferListener {
  running: Cancellable | undefined
}

export function generate(exchange: Exchange, target: Target): void {
  submit(exchange, target, OnlyReply)
}

export function generateStream(exchange: Exchange, target: Target): void {
  submit(exchange, target, EventStream)
}

function submit(exchange: Exchange, { name, version }: Target, Kind: new (exchange: Exchange) => Reply): void {
  receiveJson(exchange, (chunks) => {
    const model = exchange.context.service.model(name, version)
    const request = forwardHeaders(exchange, decodeGenerateRequest(chunks, model.config, reserveFor(exchange)))
    // From here the runtime counts its own copy.
    exchange.refund()
    const reply = new Kind(exchange)
    reply.running = model.infer(request, reply, exchange.request.trace)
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
      // Its answer may wait behind another on the connection.
      this.running?.cancel()
    }
    response.release()
  }

  #take(response: HeldResponse, final: boolean): void {
    if (response.error) throw new ConsortError(response.error.code, response.error.message)
    if (!response.flagsOnly) {
      if (this.#body) throw notExactlyOne(response, 'several')
      this.#body = encodeGenerateResponse(response)
      this.#exchange.charge(this.#body.length)
    }
    if (!final) return
    if (!this.#body) throw notExactlyOne(response, 'none')
    this.#exchange.sendText(200, JSON_TYPE, this.#body)
  }
}

function notExactlyOne({ modelName }: HeldResponse, count: string): ConsortError {
  return new ConsortError(
    'INTERNAL',
    `generate expects model to produce exactly 1 response, but '${modelName}' gave ${count}; use generate_stream`,
  )
}
