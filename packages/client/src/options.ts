import type { InferOptions } from '@consort/protocol'

export interface ClientOptions {
  /** The most to keep open; further calls wait their turn. There is no limit by default. */
  readonly connections?: number
  /** Sent with every request. */
  readonly headers?: Readonly<Record<string, string>>
  /** For an https URL. */
  readonly tls?: ClientTls
}

/** Each is the content of a PEM file. */
export interface ClientTls {
  /** The authorities to trust, in place of Node's own. */
  readonly ca?: string | Buffer
  /** For a server that asks who is calling. */
  readonly cert?: string | Buffer
  readonly key?: string | Buffer
}

export interface CallOptions {
  readonly signal?: AbortSignal
}

export interface ModelOptions extends CallOptions {
  /** The model's highest loaded version by default. */
  readonly version?: number
}

export interface ClientInferOptions extends InferOptions {
  /** False sends and asks for tensors as JSON, for servers without Triton's binary extension. */
  readonly binary?: boolean
  /** Compresses the request, and asks for the same of the response. */
  readonly compression?: 'gzip' | 'deflate'
}
