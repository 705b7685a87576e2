// All that the front uses of Node beyond its documented API: llhttp as `node:http` drives it, and the socket's handle.
// The streams that `node:http` builds on them cost more than all the rest of a small request.
import type { Socket } from 'node:net'

/** Its callbacks are numbered properties. */
interface NativeParser extends Record<number, unknown> {
  initialize(type: number, asyncResource: object): void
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

type Slot = `kOn${'MessageBegin' | 'Headers' | 'HeadersComplete' | 'Body' | 'MessageComplete' | 'Execute'}`

export interface ParseError {
  readonly code: string
  readonly reason: string
}

export const { HTTPParser, methods } = process.getBuiltinModule('_http_common') as {
  readonly HTTPParser: { new (): NativeParser } & Readonly<Record<Slot | 'REQUEST', number>>
  readonly methods: readonly string[]
}

/** A socket that has been destroyed has none. */
export function handleOf(socket: Socket): Handle | null {
  return (socket as Socket & { _handle: Handle | null })._handle
}
