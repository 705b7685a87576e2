// Gathers a request's body, within the size limit and the memory budget.
import type { Readable } from 'node:stream'
import { JSON_LENGTH_HEADER, parseJsonLength, type IncomingBody, type Reserve } from '@consort/protocol'
import { invalidArgument } from '@consort/tensor'
import { createInflater, requestCoding } from './compression.ts'
import type { Exchange } from './exchange.ts'

const JSON_LENGTH = JSON_LENGTH_HEADER.toLowerCase()
/** A chunk costs more than its bytes, and a client can make each of them one byte long. */
const CHUNK_OVERHEAD_BYTES = 512

/** `then` is called only for a whole body. Any failure, one that `then` throws too, answers the exchange. */
export function receiveBody(exchange: Exchange, then: (body: IncomingBody) => void): void {
  const { request } = exchange
  const { maxInputBytes } = exchange.context.options
  const jsonLength = parseJsonLength(request.headers[JSON_LENGTH])
  const coding = requestCoding(request.headers['content-encoding'])
  // Binary tensors need no decoding, so the budget alone bounds them.
  const limit = jsonLength && !coding ? Infinity : maxInputBytes
  checkSize("the request's JSON", jsonLength ?? 0, maxInputBytes)
  checkSize('the request body', Number(request.headers['content-length'] ?? 0), limit)

  gather(exchange, request, 'the request body', limit, (chunks) => {
    if (!coding) return then({ chunks, jsonLength })
    const inflater = createInflater(coding)
    inflater.on('error', ({ message }) => exchange.fail(invalidArgument(`the body is not valid ${coding}: ${message}`)))
    gather(exchange, inflater, 'the decompressed body', limit, (inflated) => then({ chunks: inflated, jsonLength }))
    inflater.on('data', () => exchange.open || inflater.destroy())
    for (const chunk of chunks) inflater.write(chunk)
    inflater.end()
  })
}

/** As `receiveBody`, for a route that takes nothing but plain JSON. */
export function receiveJson(exchange: Exchange, then: (chunks: Buffer[]) => void): void {
  const { request } = exchange
  const { maxInputBytes } = exchange.context.options
  const coding = request.headers['content-encoding']
  if (coding && coding.toLowerCase() !== 'identity') {
    throw invalidArgument(`Content-Encoding '${coding}' is not supported on this route, which takes plain JSON`)
  }
  checkSize('the request body', Number(request.headers['content-length'] ?? 0), maxInputBytes)
  gather(exchange, request, 'the request body', maxInputBytes, then)
}

/** Holds each tensor that is decoded from JSON to the size limit and the budget. */
export function reserveFor(exchange: Exchange): Reserve {
  return (subject, byteLength) => {
    checkSize(`data of ${subject}`, byteLength, exchange.context.options.maxInputBytes)
    exchange.admit(byteLength)
  }
}

function checkSize(subject: string, byteLength: number, limit: number): void {
  if (byteLength <= limit) return
  throw invalidArgument(`${subject} exceeds the maximum allowed size of ${limit} bytes; see --http-max-input-size`)
}

function gather(
  exchange: Exchange,
  source: Readable,
  subject: string,
  limit: number,
  then: (chunks: Buffer[]) => void,
) {
  const chunks: Buffer[] = []
  let byteLength = 0
  source.on('data', (chunk: Buffer) => {
    if (!exchange.open) return
    try {
      byteLength += chunk.length
      checkSize(subject, byteLength, limit)
      exchange.admit(chunk.length + CHUNK_OVERHEAD_BYTES)
      chunks.push(chunk)
    } catch (error) {
      chunks.length = 0
      exchange.failWith(error)
    }
  })
  source.on('end', () => {
    try {
      if (exchange.open) then(chunks)
    } catch (error) {
      exchange.failWith(error)
    }
    // These listeners live until the response is written, and the budget no longer counts the chunks.
    chunks.length = 0
  })
}
