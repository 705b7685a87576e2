import type { FrontContext, FrontOptions } from '../front.ts'

export interface HttpOptions extends FrontOptions {
  /** Bounds a request's JSON, each tensor decoded from it, a raw body and a compressed body, before and after. */
  readonly maxInputBytes: number
  /** Bounds a request's path and headers. By default as in Node's own server. */
  readonly maxHeaderBytes?: number
  /** The built console. Without it, none is served. */
  readonly consoleFolder?: string | undefined
  /** The origins whose pages may call it, or `*`. */
  readonly corsOrigins?: readonly string[] | undefined
  /** Only reported, for the code that the console writes. */
  readonly grpcPort?: number | undefined
}

export type Context = FrontContext<HttpOptions>
