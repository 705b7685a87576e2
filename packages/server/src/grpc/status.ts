// How a call ends, and the headers that say so.
import type { OutgoingHttpHeaders } from 'node:http2'
import type { ErrorCode, Failure } from '@consort/tensor'
import { RETRY_AFTER_SECS } from '../limits.ts'

/** Any failure, or one of those that only gRPC has. */
export interface Status {
  readonly code: ErrorCode | 'DEADLINE_EXCEEDED' | 'PERMISSION_DENIED' | 'RESOURCE_EXHAUSTED' | 'UNAUTHENTICATED'
  readonly message: string
}

export const STATUS: Readonly<Record<Status['code'], number>> = {
  CANCELLED: 1,
  UNKNOWN: 2,
  INVALID_ARG: 3,
  DEADLINE_EXCEEDED: 4,
  NOT_FOUND: 5,
  ALREADY_EXISTS: 6,
  PERMISSION_DENIED: 7,
  RESOURCE_EXHAUSTED: 8,
  UNSUPPORTED: 12,
  INTERNAL: 13,
  UNAVAILABLE: 14,
  UNAUTHENTICATED: 16,
}

export const CONTENT_TYPE = 'application/grpc'

export const SHUTTING_DOWN: Failure = { code: 'UNAVAILABLE', message: 'the server is shutting down' }

/** Clients refuse trailers of more than 8 KiB, and percent-encoding can triple a message. */
const MOST_DETAIL_BYTES = 2400
const OK: OutgoingHttpHeaders = { 'grpc-status': '0' }

/** Undefined is OK. */
export function toTrailers(status: Status | undefined): OutgoingHttpHeaders {
  if (!status) return OK
  // Going through UTF-8 also replaces lone surrogates, on which `encodeURI` would throw.
  const details = Buffer.from(status.message.slice(0, MOST_DETAIL_BYTES)).toString('utf8', 0, MOST_DETAIL_BYTES)
  const trailers = { 'grpc-status': STATUS[status.code], 'grpc-message': encodeURI(details) }
  // After a shutdown the retry goes to another server, which has no need of a pause.
  const shouldWait = status.code === 'UNAVAILABLE' && !status.message.endsWith(SHUTTING_DOWN.message)
  return shouldWait ? { ...trailers, 'grpc-retry-pushback-ms': RETRY_AFTER_SECS * 1000 } : trailers
}
