import type { RequestHeaders } from '@consort/runtime'

/** A request's head. The headers that the front reads are picked out in one pass, with repeats joined by commas. */
export class Request {
  readonly method: string
  readonly url: string
  readonly isHttp11: boolean
  /** Whether the client would use the connection again. */
  readonly keepAlive: boolean
  /** Names, as they were spelled, and values in turn. Each byte is a character. */
  readonly rawHeaders: readonly string[]
  /** The parser has checked it. A chunked body has 0. */
  readonly contentLength: number = 0
  readonly contentEncoding: string | undefined
  readonly acceptEncoding: string | undefined
  readonly jsonLength: string | undefined
  readonly expect: string | undefined
  readonly host: string | undefined
  readonly hostCount: number = 0
  readonly origin: string | undefined
  readonly fetchSite: string | undefined
  readonly trace: RequestHeaders | undefined

  constructor(method: string, url: string, isHttp11: boolean, keepAlive: boolean, rawHeaders: readonly string[]) {
    this.method = method
    this.url = url
    this.isHttp11 = isHttp11
    this.keepAlive = keepAlive
    this.rawHeaders = rawHeaders
    let traceparent: string | undefined
    let tracestate: string | undefined
    for (let at = 0; at < rawHeaders.length; at += 2) {
      const name = rawHeaders[at]!.toLowerCase()
      const value = rawHeaders[at + 1]!
      if (name === 'host') {
        this.host = value
        this.hostCount++
      } else if (name === 'content-length') this.contentLength = Number(value)
      else if (name === 'inference-header-content-length') this.jsonLength = join(this.jsonLength, value)
      else if (name === 'content-encoding') this.contentEncoding = join(this.contentEncoding, value)
      else if (name === 'accept-encoding') this.acceptEncoding = join(this.acceptEncoding, value)
      else if (name === 'expect') this.expect = join(this.expect, value)
      else if (name === 'origin') this.origin = join(this.origin, value)
      else if (name === 'sec-fetch-site') this.fetchSite = join(this.fetchSite, value)
      else if (name === 'traceparent') traceparent = join(traceparent, value)
      else if (name === 'tracestate') tracestate = join(tracestate, value)
      // HTTP/1.0 has no chunks, so a proxy may have seen the body end elsewhere.
      else if (!isHttp11 && name === 'transfer-encoding') this.keepAlive = false
    }
    if (traceparent) this.trace = { traceparent, tracestate }
  }

  /** For a header that few requests have. The name is in lower case. */
  header(name: string): string | undefined {
    const { rawHeaders } = this
    let found: string | undefined
    for (let at = 0; at < rawHeaders.length; at += 2) {
      if (rawHeaders[at]!.toLowerCase() === name) found = join(found, rawHeaders[at + 1]!)
    }
    return found
  }
}

function join(earlier: string | undefined, value: string): string {
  return earlier === undefined ? value : `${earlier}, ${value}`
}
