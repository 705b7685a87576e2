// The infer route: body in, request to the model, response out.
import {
  decodeInferRequest,
  encodeInferResponse,
  joinBody,
  JSON_LENGTH_HEADER,
  type BinaryOutputs,
  type IncomingBody,
} from '@consort/protocol'
import type { Cancellable, HeldResponse, InferListener } from '@consort/runtime'
import { totalLength, type Failure } from '@consort/tensor'
import { checkOneResponse } from '../answers.ts'
import { inferWithRegions } from '../shared-memory/infer.ts'
import { compress, responseCoding, type Coding } from './compression.ts'
import type { Exchange, HeaderList } from './exchange.ts'
import { forwardHeaders } from './forwarding.ts'
import { receiveBody, reserveFor } from './receive.ts'
import type { Target } from './routes.ts'

/** Up to here a copy costs less than separate writes, and it frees the arena at once. */
const COPY_UP_TO_BYTES = 16 * 1024

export function infer(exchange: Exchange, target: Target): void {
  receiveBody(exchange, (body) => submit(exchange, target, body))
}

function submit(exchange: Exchange, { name, version }: Target, body: IncomingBody): void {
  const { service } = exchange.context
  const model = checkOneResponse(service.model(name, version), 'HTTP infer')
  const request = forwardHeaders(exchange, decodeInferRequest(body, model.config, reserveFor(exchange)))
  // From here the runtime counts its own copy.
  exchange.refund()
  const reply = new Reply(exchange, request.binaryOutputs)
  reply.running = inferWithRegions(exchange.context, model, request, reply, exchange.request.headers)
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

  onFailure(failure: Failure): void {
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
    const jsonLength = Buffer.byteLength(body.json)
    const headers: HeaderList =
      body.binary.length === 0
        ? ['Content-Type', 'application/json']
        : ['Content-Type', 'application/octet-stream', JSON_LENGTH_HEADER, jsonLength]
    const coding = responseCoding(exchange.request.headers['accept-encoding'])
    if (coding) {
      sendCompressed(exchange, headers, coding, joinBody(body, jsonLength))
    } else if (totalLength(body.binary) <= COPY_UP_TO_BYTES) {
      exchange.send(200, headers, joinBody(body, jsonLength))
    } else {
      this.#held = response
      exchange.send(200, headers, Buffer.from(body.json), body.binary)
    }
  }
}

function sendCompressed(exchange: Exchange, headers: HeaderList, coding: Coding, bytes: Buffer): void {
  exchange.charge(bytes.length)
  compress(coding, bytes, (error, compressed) => {
    if (error) exchange.failWith(error)
    else exchange.send(200, [...headers, 'Content-Encoding', coding], compressed)
  })
}
