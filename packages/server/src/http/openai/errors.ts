// Failures as OpenAI's clients expect them. They send a request again after any status from 500.
import { FieldError, openAiError, TooLargeError } from '@consort/protocol'
import type { ErrorCode, Failure } from '@consort/tensor'

const STATUS: Readonly<Record<ErrorCode, number>> = {
  INVALID_ARG: 400,
  NOT_FOUND: 404,
  UNAVAILABLE: 503,
  INTERNAL: 500,
  UNSUPPORTED: 400,
  ALREADY_EXISTS: 400,
  // A client that is still there to read this was cut off by the server.
  CANCELLED: 503,
  UNKNOWN: 500,
}

const OPENAI_PATH = /^\/v1\/|^\/v2\/rerank($|\?)/

export function isOpenAiUrl(url: string): boolean {
  return OPENAI_PATH.test(url)
}

/** `cause` is what was thrown, if anything was. */
export function toOpenAiError({ code, message }: Failure, cause?: unknown): { status: number; body: object } {
  const status = cause instanceof TooLargeError ? 413 : STATUS[code]
  return { status, body: openAiError(status, message, cause instanceof FieldError ? cause.param : undefined) }
}

export function errorEvent(failure: Failure): string {
  return JSON.stringify(toOpenAiError(failure).body)
}
