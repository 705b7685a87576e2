import type { ErrorCode, Failure } from '@consort/tensor'
import { status } from '@grpc/grpc-js'

export const STATUS: Readonly<Record<ErrorCode, status>> = {
  INVALID_ARG: status.INVALID_ARGUMENT,
  NOT_FOUND: status.NOT_FOUND,
  UNAVAILABLE: status.UNAVAILABLE,
  INTERNAL: status.INTERNAL,
  UNSUPPORTED: status.UNIMPLEMENTED,
  ALREADY_EXISTS: status.ALREADY_EXISTS,
  CANCELLED: status.CANCELLED,
  UNKNOWN: status.UNKNOWN,
}

export const SHUTTING_DOWN: Failure = { code: 'UNAVAILABLE', message: 'the server is shutting down' }

/** Clients refuse trailers of more than 8 KiB, and percent-encoding can triple a message. */
const MOST_DETAIL_BYTES = 2400

export function toStatus(failure: Failure | undefined): { code: status; details: string } {
  if (!failure) return { code: status.OK, details: 'OK' }
  // Going through UTF-8 also replaces lone surrogates, on which grpc-js would throw.
  return { code: STATUS[failure.code], details: Buffer.from(failure.message).toString('utf8', 0, MOST_DETAIL_BYTES) }
}
