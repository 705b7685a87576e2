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
import type { Failure } from '@consort/tensor'
import { checkOneResponse } from '../answers.ts'
import type { Coding } from '../codings.ts'
import { inferWithRegions } from '../shared-memory/infer.ts'
import { compress, responseCoding } from './compression.ts'
import type { Exchange } from './exchange.ts'
import { forwardHeaders } from './forwarding.ts'
import { JSON_TYPE, NO_FIELDS, withField, type Fields } from './head.ts'
import { freeChunks, receiveBody, reserveFor } from './receive.ts'
import { isBorrowed } from './response.ts'
import type { Target } from './routes.ts'

const SMALL_BODY_BYTES = 4096
const BINARY_TYPE = withField(NO_FIELDS, 'Content-Type', 'application/octet-stream')

export function infer(exchange: Exchange, target: Target): void {
  const { request, context } = exchange
  exchange.retry = 'safe'
  // A large body is not worth keeping and decoding only to be refused.
  const isLarge = request.contentLength > SMALL_BODY_BYTES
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
  reply.running = inferWithRegions(exchange.context, model, request, reply, exchange.request.trace)
  if (exchange.request.contentLength > SMALL_BODY_BYTES) freeChunks(body.chunks)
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
    const fields = binary.length === 0 ? JSON_TYPE : withField(BINARY_TYPE, JSON_LENGTH_HEADER, textBytes)
    const coding = responseCoding(exchange.request.acceptEncoding)
    if (coding) return sendCompressed(exchange, fields, coding, joinBody(body, textBytes))
    if (isBorrowed(binary)) this.#held = response
    exchange.send(200, fields, { text, textBytes, binary })
  }
}

function sendCompressed(exchange: Exchange, fields: Fields, coding: Coding, bytes: Buffer): void {
  exchange.charge(bytes.length)
  compress(coding, bytes, (error, compressed) => {
    if (error) return exchange.failWith(error)
    if (!exchange.open) return
    exchange.send(200, withField(fields, 'Content-Encoding', coding.name), {
      text: '',
      textBytes: 0,
      binary: [compressed],
    })
    if (isBorrowed([compressed])) exchange.charge(compressed.length)
  })
}
