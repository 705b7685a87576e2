// Gathers a request's body, within the size limit and the memory budget.
import { MessageChannel } from 'node:worker_threads'
import { parseJsonLength, type IncomingBody, type Reserve } from '@consort/protocol'
import { invalidArgument } from '@consort/tensor'
import type { Coding } from '../codings.ts'
import { createInflater, requestCoding } from './compression.ts'
import type { Exchange, Receiver } from './exchange.ts'

/** A chunk costs more than its bytes, and a client can make each of them one byte long. */
const CHUNK_OVERHEAD_BYTES = 512

const { port1: CLOSED_PORT } = new MessageChannel()
CLOSED_PORT.close()

/**
 * Frees the chunks of a body that has been copied. Left to the collector, large bodies cause a full collection every few
 * dozen requests, and each arrives in memory that is no longer in the CPU's cache. What a closed port is sent is dropped.
 */
export function freeChunks(chunks: readonly Uint8Array[]): void {
  const owned = chunks.filter(({ buffer, length }) => length === buffer.byteLength)
  CLOSED_PORT.postMessage(
    undefined,
    owned.map(({ buffer }) => buffer as ArrayBuffer),
  )
}

/** `then` is called only for a whole body. Any failure, one that `then` throws too, answers the exchange. */
export function receiveBody(exchange: Exchange, then: (body: IncomingBody) => void): void {
  const { maxInputBytes } = exchange.context.options
  const jsonLength = parseJsonLength(exchange.header('inference-header-content-length'))
  const coding = requestCoding(exchange.header('content-encoding'))
  // Binary tensors need no decoding, so the budget alone bounds them.
  const limit = jsonLength && !coding ? Infinity : maxInputBytes
  checkSize("the request's JSON", jsonLength ?? 0, maxInputBytes)
  gather(exchange, limit, (chunks) => {
    if (coding) inflate(exchange, coding, chunks, (inflated) => then({ chunks: inflated, jsonLength }))
    else then({ chunks, jsonLength })
  })
}

/** As `receiveBody`, for a route that takes nothing but plain JSON. */
export function receiveJson(exchange: Exchange, then: (chunks: Buffer[]) => void): void {
  const coding = exchange.header('content-encoding')
  if (coding && coding.toLowerCase() !== 'identity') {
    throw invalidArgument(`Content-Encoding '${coding}' is not supported on this route, which takes plain JSON`)
  }
  gather(exchange, exchange.context.options.maxInputBytes, then)
}

/** Node has checked it. A chunked body has 0. */
export function contentLengthOf({ request }: Exchange): number {
  return Number(request.headers['content-length'] ?? 0)
}

/** Holds each tensor that is decoded from JSON to the size limit and the budget. */
export function reserveFor(exchange: Exchange): Reserve {
  return (subject, byteLength) => {
    checkSize(`data of ${subject}`, byteLength, exchange.context.options.maxInputBytes)
    exchange.admit(byteLength)
  }
}

function gather(exchange: Exchange, limit: number, then: (chunks: Buffer[]) => void): void {
  checkBodySize(exchange, 'the request body', contentLengthOf(exchange), limit)
  exchange.receive(new Gatherer(exchange, 'the request body', limit, then))
}

/** A body that would not fit in an idle server is the client's error, so that it is not sent again. */
function checkBodySize({ context }: Exchange, subject: string, byteLength: number, limit: number): void {
  checkSize(subject, byteLength, limit)
  const { limitBytes } = context.service.memory
  if (byteLength <= limitBytes / 2) return
  throw invalidArgument(`${subject} exceeds half of the memory budget of ${limitBytes} bytes; see --memory-budget`)
}

function checkSize(subject: string, byteLength: number, limit: number): void {
  if (byteLength <= limit) return
  throw invalidArgument(`${subject} exceeds the maximum allowed size of ${limit} bytes; see --http-max-input-size`)
}

function inflate(exchange: Exchange, coding: Coding, chunks: Buffer[], then: (chunks: Buffer[]) => void): void {
  const gatherer = new Gatherer(exchange, 'the decompressed body', exchange.context.options.maxInputBytes, then)
  const inflater = createInflater(coding)
  inflater.on('error', ({ message }) =>
    exchange.fail(invalidArgument(`the body is not valid ${coding.name}: ${message}`)),
  )
  inflater.on('data', (chunk: Buffer) => (exchange.open ? gatherer.onChunk(chunk) : inflater.destroy()))
  inflater.on('end', () => gatherer.onEnd())
  for (const chunk of chunks) inflater.write(chunk)
  inflater.end()
}

class Gatherer implements Receiver {
  readonly #exchange: Exchange
  readonly #subject: string
  readonly #limit: number
  readonly #then: (chunks: Buffer[]) => void
  readonly #chunks: Buffer[] = []
  #byteLength = 0

  constructor(exchange: Exchange, subject: string, limit: number, then: (chunks: Buffer[]) => void) {
    this.#exchange = exchange
    this.#subject = subject
    this.#limit = limit
    this.#then = then
  }

  onChunk(chunk: Buffer): void {
    try {
      this.#byteLength += chunk.length
      checkBodySize(this.#exchange, this.#subject, this.#byteLength, this.#limit)
      this.#exchange.admit(chunk.length + CHUNK_OVERHEAD_BYTES)
      this.#chunks.push(chunk)
    } catch (error) {
      this.#exchange.failWith(error)
    }
  }

  onEnd(): void {
    try {
      if (this.#exchange.open) this.#then(this.#chunks)
    } catch (error) {
      this.#exchange.failWith(error)
    }
  }
}
