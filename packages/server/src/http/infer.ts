// The infer route: body in, request to the model, response out.
import { joinBody, JSON_LENGTH_HEADER } from '@consort/protocol'
import type { Cancellable, EncodedResponse, HeldResponse } from '@consort/runtime'
import { totalLength, type Failure } from '@consort/tensor'
import { checkOneResponse } from '../answers.ts'
import { compress, responseCoding } from './compression.ts'
import { JSON_TYPE, toParts, type Exchange } from './exchange.ts'
import { contentLengthOf, receiveBody } from './receive.ts'
import type { Target } from './routes.ts'
import { SMALL_BODY_BYTES, submit, type Reply } from './submit.ts'

/** Up to here a copy of the outputs costs less than separate writes. */
const COPY_UP_TO_BYTES = 16 * 1024

export function infer(exchange: Exchange, target: Target): void {
  const { service } = exchange.context
  exchange.retry = 'safe'
  // A large body is not worth keeping and decoding only to be refused.
  const byteLength = contentLengthOf(exchange)
  exchange.checkFits(byteLength)
  const refusal = byteLength > SMALL_BODY_BYTES && service.find(target.name, target.version ?? -1)?.shed(byteLength)
  if (refusal) return exchange.fail(refusal)
  receiveBody(exchange, (body) => {
    checkOneResponse(service.model(target.name, target.version), 'HTTP infer')
    submit(exchange, target, body, new InferReply(exchange))
  })
}

class InferReply implements Reply {
  readonly format = 'infer'
  running: Cancellable | undefined
  readonly #exchange: Exchange
  /** Set while the socket may still read the outputs from the arena. */
  #held: HeldResponse | undefined

  constructor(exchange: Exchange) {
    this.#exchange = exchange
    exchange.onEnd = () => {
      this.running?.cancel()
      this.#held?.release()
    }
  }

  tells(): boolean {
    return true
  }

  onFailure(failure: Failure, wasTurnedAway?: boolean): void {
    if (wasTurnedAway) this.#exchange.retry = 'safe'
    this.#exchange.fail(failure)
  }

  onResponse(response: HeldResponse, _final: boolean, encoded: EncodedResponse | undefined): void {
    const exchange = this.#exchange
    if (!encoded || !exchange.open) return response.release()
    const { json, binary } = encoded
    const jsonLength = typeof json === 'string' ? Buffer.byteLength(json) : totalLength(json)
    const fields =
      binary.length === 0 ? JSON_TYPE : { 'Content-Type': 'application/octet-stream', [JSON_LENGTH_HEADER]: jsonLength }
    const coding = responseCoding(exchange.header('accept-encoding'))
    if (coding) {
      exchange.charge(jsonLength)
      compress(coding, [...toParts(json), ...binary])
        .then((parts) => exchange.send(200, { ...fields, 'Content-Encoding': coding.name }, parts))
        .catch((error: unknown) => exchange.failWith(error))
        .finally(() => response.release())
    } else if (binary.length === 0) {
      exchange.send(200, fields, json)
      response.release()
    } else if (typeof json === 'string' && totalLength(binary) <= COPY_UP_TO_BYTES) {
      exchange.send(200, fields, [joinBody({ json, binary }, jsonLength)])
      response.release()
    } else {
      this.#held = response
      exchange.send(200, fields, [...toParts(json), ...binary])
    }
  }
}
