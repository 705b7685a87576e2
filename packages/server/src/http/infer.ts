// The infer route: body in, request to the model, response out.
import {
  decodeInferRequest,
  encodeInferResponse,
  joinBody,
  JSON_LENGTH_HEADER,
  type BinaryOutputs,
  type IncomingBody,
} from '@consort/protocol'
import type { Cancellable, HeldResponse, InferListener, ServedModel } from '@consort/runtime'
import { totalLength, type Failure } from '@consort/tensor'
import { checkOneResponse } from '../answers.ts'
import type { Coding } from '../codings.ts'
import { inferWithRegions } from '../shared-memory/infer.ts'
import { compress, responseCoding } from './compression.ts'
import { JSON_TYPE, type Exchange, type Fields } from './exchange.ts'
import { forwardHeaders } from './forwarding.ts'
import { contentLengthOf, freeChunks, receiveBody, reserveFor } from './receive.ts'
import type { Target } from './routes.ts'

const SMALL_BODY_BYTES = 4096
/** Up to here a copy of the outputs costs less than separate writes. */
const COPY_UP_TO_BYTES = 16 * 1024

export function infer(exchange: Exchange, target: Target): void {
  const { context } = exchange
  exchange.retry = 'safe'
  // A large body is not worth keeping and decoding only to be refused.
  const isLarge = contentLengthOf(exchange) > SMALL_BODY_BYTES
  const refusal = isLarge && context.service.find(target.name, target.version ?? -1)?.shed()
  if (refusal) exchange.fail(refusal)
  else receiveBody(exchange, (body) => submit(exchange, target, body))
}

function submit(exchange: Exchange, { name, version }: Target, body: IncomingBody): void {
  const { service } = exchange.context
  const model = checkOneResponse(service.model(name, version), 'HTTP infer')
  const request = readRequest(exchange, model, body)
  exchange.retry = 'unsafe'
  const reply = new Reply(exchange, request.binaryOutputs)
  reply.running = inferWithRegions(exchange.context, model, request, reply, exchange.request.headers)
  if (contentLengthOf(exchange) > SMALL_BODY_BYTES) freeChunks(body.chunks)
}

/** The request must go to `model` at once, since the exchange no longer counts its bytes. */
export function readRequest(exchange: Exchange, model: ServedModel, body: IncomingBody) {
  const request = forwardHeaders(exchange, decodeInferRequest(body, model.config, reserveFor(exchange)))
  // From here the runtime counts its own copy.
  exchange.refund()
  return request
}

/** Answers an exchange with what its model says. The runtime calls it, so it never throws. */
class Reply implements InferListener {
  running: Cancellable | undefined
  readonly #exchange: Exchange
  readonly #binaryOutputs: BinaryOutputs
  /** Set while the socket may still read the outputs from the arena. */
  #held: HeldResponse | undefined

  constructor(exchange: Exchange, binaryOutputs: BinaryOutputs) {
    this.#exchange = exchange
    this.#binaryOutputs = binaryOutputs
    exchange.onEnd = () => {
      this.running?.cancel()
      this.#held?.release()
    }
  }

  onFailure(failure: Failure, wasTurnedAway?: boolean): void {
    if (wasTurnedAway) this.#exchange.retry = 'safe'
    this.#exchange.fail(failure)
  }

  onResponse(response: HeldResponse): void {
    try {
      if (this.#exchange.open) this.#send(response)
    } catch (error) {
      this.#exchange.failWith(error)
    }
    if (this.#held !== response) response.release()
  }

  #send(response: HeldResponse): void {
    const exchange = this.#exchange
    const body = encodeInferResponse(response, this.#binaryOutputs)
    const { json: text, binary } = body
    const textBytes = Buffer.byteLength(text)
    const fields =
      binary.length === 0 ? JSON_TYPE : { 'Content-Type': 'application/octet-stream', [JSON_LENGTH_HEADER]: textBytes }
    const coding = responseCoding(exchange.header('accept-encoding'))
    if (coding) return sendCompressed(exchange, fields, coding, joinBody(body, textBytes))
    if (binary.length === 0) return exchange.send(200, fields, text)
    if (totalLength(binary) <= COPY_UP_TO_BYTES) return exchange.send(200, fields, [joinBody(body, textBytes)])
    this.#held = response
    exchange.send(200, fields, [Buffer.from(text), ...binary])
  }
}

function sendCompressed(exchange: Exchange, fields: Fields, coding: Coding, bytes: Buffer): void {
  exchange.charge(bytes.length)
  compress(coding, bytes, (error, compressed) => {
    if (error) return exchange.failWith(error)
    exchange.send(200, { ...fields, 'Content-Encoding': coding.name }, [compressed])
  })
}
