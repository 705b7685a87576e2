// What the routes of inference share: a body becomes a request to its model, and each response is encoded for a reply.
import type { Socket } from 'node:net'
import type { HttpInferRequest } from '@consort/protocol'
import { decodeRequest, freeChunks, isLargeRequest, releaseStored, ResponseTransform } from '@consort/runtime'
import type { Cancellable, EncodedRequest, EncodedResponse, HeldResponse, ResponseFormat } from '@consort/runtime'
import type { TransformedListener } from '@consort/runtime'
import { inferWithRegions } from '../shared-memory/infer.ts'
import type { Exchange } from './exchange.ts'
import { forwardHeaders } from './forwarding.ts'
import { contentLengthOf, inflate, type ReceivedBody } from './receive.ts'
import type { Target } from './routes.ts'

export const SMALL_BODY_BYTES = 4096

/** Answers an exchange with what its model says. The runtime calls it, so it never throws. */
export interface Reply extends TransformedListener<EncodedResponse | undefined> {
  running: Cancellable | undefined
  readonly format: ResponseFormat['format']
  /** Whether the client is to read it. Any other comes with no encoding. */
  tells(response: HeldResponse): boolean
}

/** The newest request of each socket that is not decoded yet. Those behind it wait, so that a sequence keeps its order. */
const decoding = new WeakMap<Socket, Promise<void>>()

export function submit(
  exchange: Exchange,
  target: Target,
  { chunks, jsonLength, coding }: ReceivedBody,
  reply: Reply,
): void {
  const { service, options } = exchange.context
  const { socket } = exchange.request
  let encoded: EncodedRequest = {
    chunks,
    jsonLength,
    format: reply.format === 'generate' ? 'generate' : 'infer',
    model: service.model(target.name, target.version).config,
    maxTensorBytes: options.maxInputBytes,
  }
  const submitSmall = (): void => {
    const request = decodeRequest(encoded, (byteLength) => exchange.admit(byteLength))
    start(exchange, target, request, reply)
    if (contentLengthOf(exchange) > SMALL_BODY_BYTES) freeChunks(encoded.chunks)
  }
  const earlier = decoding.get(socket)
  if (!earlier && !coding && !isLargeRequest(encoded)) return submitSmall()
  const decode = async (): Promise<void> => {
    await earlier
    if (coding && exchange.open) encoded = { ...encoded, chunks: await inflate(exchange, coding, encoded.chunks) }
    if (!exchange.open) return
    if (!isLargeRequest(encoded)) return submitSmall()
    exchange.refund()
    const request = await service.codecs.decodeBody(encoded, () => exchange.open)
    try {
      if (exchange.open) start(exchange, target, request, reply)
    } finally {
      releaseStored(request)
    }
  }
  const done: Promise<void> = decode()
    .catch((error: unknown) => exchange.failWith(error))
    .then(() => void (decoding.get(socket) === done && decoding.delete(socket)))
  decoding.set(socket, done)
}

function start(exchange: Exchange, { name, version }: Target, request: HttpInferRequest, reply: Reply): void {
  const { context } = exchange
  // Looked up again, since the model may have been replaced while the request was decoded.
  const model = context.service.model(name, version)
  const forwarded = forwardHeaders(exchange, request)
  const how = { format: reply.format, binaryOutputs: request.binaryOutputs }
  const isWanted = (): boolean => !exchange.hasEnded
  const encoder = new ResponseTransform(reply, (response) =>
    isWanted() && reply.tells(response) ? context.service.codecs.encode(response, how, isWanted) : undefined,
  )
  // From here the runtime counts its own copy.
  exchange.refund()
  exchange.retry &&= 'unsafe'
  reply.running = encoder.running = inferWithRegions(context, model, forwarded, encoder, exchange.request.headers)
}
