import { ConsortError, messageOf, type ErrorCode } from '@consort/tensor'

/** The statuses that a KServe server gives, and those of a proxy that could not reach one. */
const CODES: Readonly<Record<number, ErrorCode>> = {
  400: 'INVALID_ARG',
  404: 'NOT_FOUND',
  413: 'INVALID_ARG',
  422: 'INVALID_ARG',
  429: 'UNAVAILABLE',
  500: 'INTERNAL',
  501: 'UNSUPPORTED',
  502: 'UNAVAILABLE',
  503: 'UNAVAILABLE',
  504: 'UNAVAILABLE',
}
const SHOWN_CHARACTERS = 200

function codeOfStatus(status: number): ErrorCode {
  return CODES[status] ?? 'UNKNOWN'
}

export function errorOfStatus(status: number, body: string): ConsortError {
  const { error = `HTTP ${status} ${body.slice(0, SHOWN_CHARACTERS)}`.trim(), explain } = statedError(body)
  return new ConsortError(codeOfStatus(status), error, { explain, status: status === 200 ? undefined : status })
}

/** KServe's `error` is the message. OpenAI's is an object with one. */
function statedError(body: string): { error?: string; explain?: string } {
  const text = (value: unknown) => (typeof value === 'string' ? value : undefined)
  try {
    const { error, explain } = JSON.parse(body) as { error?: { message?: unknown }; explain?: unknown }
    return { error: text(error) ?? text(error?.message), explain: text(explain) }
  } catch {
    return {}
  }
}

export function cancelled(signal?: AbortSignal): ConsortError {
  return new ConsortError('CANCELLED', 'the request was cancelled', { cause: signal?.reason })
}

export function malformedResponse(cause: unknown): ConsortError {
  return new ConsortError('INTERNAL', `the server's response is malformed: ${messageOf(cause)}`, { cause })
}
