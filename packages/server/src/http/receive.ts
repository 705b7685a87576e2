// Gathers a request's body, within the size limit and the memory budget.
import { checkInputSize, isRecord, parseJson, parseJsonLength, type IncomingBody } from '@consort/protocol'
import { freeChunks } from '@consort/runtime'
import { invalidArgument, privateCopy, totalLength } from '@consort/tensor'
import type { Coding } from '../codings.ts'
import { MAX_CONTROL_BODY_BYTES } from '../limits.ts'
import { createInflater, requestCoding } from './compression.ts'
import type { Exchange, Receiver } from './exchange.ts'

/** A chunk costs more than its bytes, and a client can make each of them one byte long. */
const CHUNK_OVERHEAD_BYTES = 512
/** The time to move chunks to a thread grows with the square of their number, so they are merged as they arrive. */
const MAX_LOOSE_CHUNKS = 64
const MERGED_CHUNK_BYTES = 128 * 1024

export type JsonFields = Readonly<Record<string, unknown>>

export interface ReceivedBody extends IncomingBody {
  /** Set if the chunks have yet to be inflated. */
  readonly coding?: Coding | undefined
}

/** `then` is called only for a whole body. Any failure, one that `then` throws too, answers the exchange. */
export function receiveBody(exchange: Exchange, then: (body: ReceivedBody) => void): void {
  const { maxInputBytes } = exchange.context.options
  const jsonLength = parseJsonLength(exchange.header('inference-header-content-length'))
  const coding = requestCoding(exchange.header('content-encoding'))
  // Binary tensors need no decoding, so the budget alone bounds them.
  const limit = jsonLength && !coding ? Infinity : maxInputBytes
  checkInputSize("the request's JSON", jsonLength ?? 0, maxInputBytes)
  gather(exchange, limit, (chunks) => then({ chunks, jsonLength, coding }))
}

/** As `receiveBody`, for a route that takes nothing but plain JSON. */
export function receiveJson(exchange: Exchange, then: (chunks: Buffer[]) => void): void {
  const coding = exchange.header('content-encoding')
  if (coding && coding.toLowerCase() !== 'identity') {
    throw invalidArgument(`Content-Encoding '${coding}' is not supported on this route, which takes plain JSON`)
  }
  gather(exchange, exchange.context.options.maxInputBytes, then)
}

/** For a route whose body is a small JSON object, or empty. */
export function receiveFields(exchange: Exchange, then: (fields: JsonFields) => void): void {
  receiveJson(exchange, (chunks) => {
    if (totalLength(chunks) > MAX_CONTROL_BODY_BYTES) {
      throw invalidArgument(`the body of this route may have ${MAX_CONTROL_BODY_BYTES} bytes`)
    }
    const fields = chunks.length === 0 ? {} : parseJson(Buffer.concat(chunks))
    if (!isRecord(fields)) throw invalidArgument('the body must be a JSON object')
    then(fields)
  })
}

/** Node has checked it. A chunked body has 0. */
export function contentLengthOf({ request }: Exchange): number {
  return Number(request.headers['content-length'] ?? 0)
}

function gather(exchange: Exchange, limit: number, then: (chunks: Buffer[]) => void): void {
  checkInputSize('the request body', contentLengthOf(exchange), limit)
  exchange.checkFits(contentLengthOf(exchange))
  exchange.receive(new Gatherer(exchange, 'the request body', limit, then))
}

/** Gives no chunks if the exchange has been answered meanwhile, as it is after a failure. */
export async function inflate(exchange: Exchange, coding: Coding, chunks: readonly Buffer[]): Promise<Buffer[]> {
  let inflated: Buffer[] = []
  const { maxInputBytes } = exchange.context.options
  const gatherer = new Gatherer(exchange, 'the decompressed body', maxInputBytes, (whole) => (inflated = whole))
  const inflater = createInflater(coding)
  inflater.on('error', ({ message }) =>
    exchange.fail(invalidArgument(`the body is not valid ${coding.name}: ${message}`)),
  )
  inflater.on('data', (chunk: Buffer) => (exchange.open ? gatherer.onChunk(chunk) : inflater.destroy()))
  inflater.on('end', () => gatherer.onEnd())
  for (const chunk of chunks) inflater.write(chunk)
  await new Promise((resolve) => inflater.end().on('close', resolve))
  return inflated
}

class Gatherer implements Receiver {
  readonly #exchange: Exchange
  readonly #subject: string
  readonly #limit: number
  readonly #then: (chunks: Buffer[]) => void
  readonly #chunks: Buffer[] = []
  /** The chunks before this one are large enough. */
  #firstLoose = 0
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
      checkInputSize(this.#subject, this.#byteLength, this.#limit)
      this.#exchange.admit(chunk.length + CHUNK_OVERHEAD_BYTES)
      if (this.#chunks.push(chunk) - this.#firstLoose === MAX_LOOSE_CHUNKS) this.#merge()
    } catch (error) {
      this.#exchange.failWith(error)
    }
  }

  #merge(): void {
    const loose = this.#chunks.splice(this.#firstLoose)
    const merged = privateCopy(loose)
    freeChunks(loose)
    this.#chunks.push(merged)
    if (merged.length >= MERGED_CHUNK_BYTES) this.#firstLoose++
  }

  onEnd(): void {
    try {
      if (this.#exchange.open) this.#then(this.#chunks)
    } catch (error) {
      this.#exchange.failWith(error)
    }
  }
}
