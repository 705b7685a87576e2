import { inspect } from 'node:util'

const ERROR_CODES = [
  'INVALID_ARG',
  'NOT_FOUND',
  'UNAVAILABLE',
  'INTERNAL',
  'UNSUPPORTED',
  'ALREADY_EXISTS',
  'CANCELLED',
  'UNKNOWN',
] as const

/** Triton's error codes. Each front maps them to its own statuses. */
export type ErrorCode = (typeof ERROR_CODES)[number]

export function isErrorCode(value: unknown): value is ErrorCode {
  return ERROR_CODES.includes(value as ErrorCode)
}

/** An error as plain data, which can cross between processes and costs no stack trace. */
export interface Failure {
  readonly code: ErrorCode
  readonly message: string
  /** Where the request's time went, as JSON text, if it asked for `explain`. */
  readonly explain?: string | undefined
}

/** The error that Consort throws. Match on `code`. */
export class ConsortError extends Error implements Failure {
  override readonly name: string = 'ConsortError'
  readonly code: ErrorCode
  /** Where the request's time went, as JSON text, if it asked for `explain`. */
  declare readonly explain?: string
  /** The HTTP status, if `consort/client` got one. It tells 401 and 403 from the rest of UNKNOWN. */
  declare readonly status?: number

  constructor(
    code: ErrorCode,
    message: string,
    options?: ErrorOptions & Pick<Failure, 'explain'> & { status?: number | undefined },
  ) {
    super(message, options)
    this.code = code
    if (options?.explain !== undefined) this.explain = options.explain
    if (options?.status !== undefined) this.status = options.status
  }
}

export function invalidArgument(message: string): ConsortError {
  return new ConsortError('INVALID_ARG', message)
}

/** It never throws, whatever a model has thrown, since last-resort handlers use it. */
export function messageOf(thrown: unknown): string {
  try {
    const message = (thrown as { message?: unknown } | undefined)?.message ?? thrown
    return typeof message === 'string' ? message : inspect(message)
  } catch {
    return 'an error whose message cannot be read'
  }
}

/** Anything that was not thrown on purpose is INTERNAL. */
export function toFailure(thrown: unknown): Failure {
  return { code: thrown instanceof ConsortError ? thrown.code : 'INTERNAL', message: messageOf(thrown) }
}
