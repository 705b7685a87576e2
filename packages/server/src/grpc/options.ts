import type { FrontContext, FrontOptions } from '../front.ts'

export interface GrpcOptions extends FrontOptions {
  /** zlib's level for inference responses. Undefined sends them as they are. */
  readonly compressionLevel?: number
  /** How many calls one connection may have open. Its client keeps further ones back. */
  readonly maxStreams?: number
  /** How often a connection is pinged, and how long it has to answer. */
  readonly keepaliveTimeMs?: number
  readonly keepaliveTimeoutMs?: number
  /** When a connection is asked to move on, and how long its calls then have. */
  readonly maxConnectionAgeMs?: number
  readonly maxConnectionAgeGraceMs?: number
  /** Whether the front's `drain` may be called. */
  readonly hasDrain?: boolean
}

export type Context = FrontContext<GrpcOptions>
