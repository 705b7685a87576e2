// All that the front uses of Node beyond its documented API: llhttp as `node:http` drives it, and the socket's handle.
// The streams that `node:http` builds on them cost more than all the rest of a small request.
import { createServer, METHODS } from 'node:http'
import type { Socket } from 'node:net'
import { PassThrough } from 'node:stream'
import { isDeepStrictEqual } from 'node:util'
import { ConsortError, messageOf } from '@consort/tensor'

/** Its callbacks are numbered properties. */
interface NativeParser extends Record<number, unknown> {
  initialize(type: number, asyncResource: object, maxHeaderBytes?: number): void
  execute(bytes: Buffer): number | ParseError
  /** From now on the handle's bytes go to the parser, and no longer to the socket's stream. */
  consume(handle: Handle): void
  unconsume(): void
  /** A copy of the bytes that were just read. */
  getCurrentBuffer(): Buffer
  close(): void
}

interface Handle {
  readonly writeQueueSize: number
  readStart(): void
  readStop(): void
}

export interface ParseError {
  readonly code: string
  readonly reason: string
}

type ParserClass = { new (): NativeParser } & Readonly<Record<(typeof SLOTS)[number] | 'REQUEST', number>>

interface Binding {
  readonly HTTPParser: ParserClass
  /** By llhttp's numbers. */
  readonly methods: readonly (string | undefined)[]
}

const SLOTS = [
  'kOnMessageBegin',
  'kOnHeaders',
  'kOnHeadersComplete',
  'kOnBody',
  'kOnMessageComplete',
  'kOnExecute',
] as const
const CALLS = ['initialize', 'execute', 'consume', 'unconsume', 'getCurrentBuffer', 'close'] as const

let loaded: Binding | undefined

/** Throws on a Node whose parser is not as it is described here. */
export function binding(): Binding {
  return (loaded ??= checkBinding(borrowParserClass()))
}

export function checkBinding(HTTPParser: ParserClass | undefined): Binding {
  try {
    if (!HTTPParser) throw new Error('it cannot be found')
    const missing =
      SLOTS.find((slot) => typeof HTTPParser[slot] !== 'number') ??
      CALLS.find((call) => !(call in HTTPParser.prototype))
    if (missing) throw new Error(`it has no ${missing}`)
    const methods: string[] = []
    for (const method of METHODS) methods[numberOf(method, HTTPParser)] = method
    return { HTTPParser, methods }
  } catch (cause) {
    const problem = `cannot serve HTTP on Node ${process.version}, whose HTTP parser has changed (${messageOf(cause)})`
    throw new ConsortError('UNSUPPORTED', `${problem}; use Node 24, or a newer Consort`, { cause })
  }
}

/** The module that exports it is deprecated, but `node:http` puts a parser on any stream that it is given to serve. */
function borrowParserClass(): ParserClass | undefined {
  const stream: PassThrough & { parser?: object } = new PassThrough()
  createServer().emit('connection', stream)
  const found = stream.parser?.constructor
  stream.destroy()
  return found as ParserClass | undefined
}

/** Parses a request, which also shows that each part of a head arrives where `Parser` looks for it. */
function numberOf(method: string, HTTPParser: ParserClass): number {
  const url = method === 'CONNECT' ? 'a:1' : '/'
  const parser = new HTTPParser()
  let head: unknown[] = []
  parser.initialize(HTTPParser.REQUEST, parser)
  parser[HTTPParser.kOnHeadersComplete] = (...parts: unknown[]) => {
    head = parts
    return 0
  }
  parser.execute(Buffer.from(`${method} ${url} HTTP/1.1\r\nHost: a\r\n\r\n`))
  parser.close()
  const number = head[3]
  const expected = [1, 1, ['Host', 'a'], number, url, undefined, undefined, method === 'CONNECT', true]
  if (typeof number === 'number' && isDeepStrictEqual(head.slice(0, expected.length), expected)) return number
  throw new Error(`it reads a ${method} request as ${JSON.stringify(head)}`)
}

/** A socket that has been destroyed has none. */
export function handleOf(socket: Socket): Handle | null {
  return (socket as Socket & { _handle: Handle | null })._handle
}
