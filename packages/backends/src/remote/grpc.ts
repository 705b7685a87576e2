// A decoupled model through gRPC's ModelStreamInfer, which is the only route on which Triton streams exact tensors.
import { connect, type ClientHttp2Session, type IncomingHttpHeaders } from 'node:http2'
import { unescape } from 'node:querystring'
import type { Controller, Handler, Request, Transport } from '@consort/client'
import { decodeStreamResponse, FrameReader } from '@consort/protocol'
import type { ErrorCode, Failure } from '@consort/tensor'
import type { Access } from './access.ts'
import { KEY_ADVICE, type Reply } from './reply.ts'
import type { FarResponse, StreamFormat } from './stream-reply.ts'

const CONTENT_TYPE = 'application/grpc'
/** `triton_grpc_error` would give a model's error its code, but with it Triton 2.51 drops earlier responses, and can crash. */
const HEADERS = { 'content-type': CONTENT_TYPE, te: 'trailers' }
const CODES: Readonly<Record<string, ErrorCode>> = { 3: 'INVALID_ARG', 12: 'UNSUPPORTED', 14: 'UNAVAILABLE' }
const DENIED = ['7', '16']

/**
 * Each call has a connection of its own, so none meets a stale one, and closing it cancels the call. undici's HTTP/2
 * does not serve: it drops what a paused stream has not read when the trailers come.
 */
export class GrpcTransport implements Transport {
  readonly #origin: string
  readonly #access: Access
  readonly #connectTimeoutMs: number
  readonly #sessions = new Set<ClientHttp2Session>()

  constructor(origin: string, access: Access, connectTimeoutMs: number) {
    this.#origin = origin
    this.#access = access
    this.#connectTimeoutMs = connectTimeoutMs
  }

  streamInfer(frame: Buffer): Request {
    const headers = Object.entries({ ...this.#access.headers, ...HEADERS }).flat()
    const path = '/inference.GRPCInferenceService/ModelStreamInfer'
    return { origin: this.#origin, method: 'POST', path, headers, body: frame }
  }

  /** The handler finds the trailers among its headers. */
  dispatch({ path, headers, body }: Request, handler: Handler): void {
    const session = connect(this.#origin, this.#access.tls)
    let isOver = false
    const abort = (): void => ((isOver = true), hangUp(session))
    const controller = { abort, resume() {} } as unknown as Controller
    const late = new Error(`no connection within ${this.#connectTimeoutMs} ms`)
    const timer = setTimeout(() => session.destroy(late), this.#connectTimeoutMs)
    const fail = (error: Error): void => {
      handler.onResponseError(controller, new Error(`gRPC to ${this.#origin}: ${error.message}`))
      abort()
    }
    this.#sessions.add(session)
    session.on('error', fail).once('close', () => {
      clearTimeout(timer)
      this.#sessions.delete(session)
      fail(new Error('the connection was closed'))
    })
    const send = (): void => {
      const fields = headers.flatMap((name, at) => (at % 2 === 0 ? [[name, headers[at + 1]] as const] : []))
      const stream = session.request({ ':method': 'POST', ':path': path, ...Object.fromEntries(fields) })
      Object.assign(controller, { pause: () => stream.pause(), resume: () => stream.resume() })
      stream
        .on('response', (head) => handler.onResponseStart(controller, head[':status']!, head))
        .on('data', (chunk: Buffer) => handler.onResponseData(controller, chunk))
        .on('trailers', (trailers: IncomingHttpHeaders) => Object.assign(handler.headers, trailers))
        .on('end', () => {
          if (handler.status !== 0) handler.onResponseEnd()
          abort()
        })
        .on('error', fail)
        .on('close', abort)
        .end(body as Buffer)
    }
    // The far side's settings show that it speaks HTTP/2, and until they come nothing of the request is written.
    session.once('remoteSettings', () => {
      clearTimeout(timer)
      handler.onRequestStart(controller)
      try {
        if (!isOver) send()
      } catch (error) {
        fail(error as Error)
      }
    })
  }

  destroy(): void {
    for (const session of this.#sessions) hangUp(session)
  }
}

/** Within one of a session's events, or a promise that one has settled, Node 20 would free a stream that it still reads. */
function hangUp(session: ClientHttp2Session): void {
  setImmediate(() => session.destroy())
}

export class GrpcFormat implements StreamFormat {
  readonly contentType = CONTENT_TYPE
  readonly #frames = new FrameReader()

  get heldBytes(): number {
    return this.#frames.byteLength
  }

  /** The request offers no compression, so no message has any. */
  split(chunk: Buffer): Buffer[] {
    const messages: Buffer[] = []
    this.#frames.add(chunk)
    for (let message; (message = this.#frames.take());) messages.push(message)
    return messages
  }

  /** An error has no code. One with no final flag refuses a request that has not started. */
  decode(message: Buffer): FarResponse | Failure {
    const response = decodeStreamResponse(message)
    if (!response.error) return response
    return { code: response.final === undefined ? 'INVALID_ARG' : 'INTERNAL', message: response.error }
  }

  end({ headers }: Reply): Failure | undefined {
    const status = String(headers['grpc-status'] ?? 0)
    if (status === '0') return undefined
    const said = unescape(String(headers['grpc-message'] ?? `gRPC status ${status}`))
    return { code: CODES[status] ?? 'INTERNAL', message: DENIED.includes(status) ? said + KEY_ADVICE : said }
  }
}
