// What a failed try means: for the request, and for its address.
import { RETRY_HEADER } from '@consort/protocol'
import type { Failure } from '@consort/tensor'
import { LONGEST_ERROR, type Reply } from './reply.ts'

/**
 * A 503 alone does not say that nothing ran: it also comes of a worker's death, of a later step of an ensemble, and of a
 * proxy that lost its server halfway. Consort says in a header which it is. These are how Triton, llama.cpp, HAProxy
 * and Envoy turn a request away at the door.
 */
const TURNED_AWAY = [
  /^Exceeds maximum queue size/,
  /^(Server not ready|Server exiting|Loading model)/,
  /^HTTP 503 .*(No server is available|no healthy upstream)/s,
]
const UNKNOWN_MODEL = /^Request for unknown model/
const REQUEST_ID = /^\[request id: .*?\] /
const UNAVAILABLE = new Set([502, 503, 504])

export interface Verdict extends Failure {
  /** `safe` if it has surely not run, `if idempotent` if it may have, and `never` if it would only fail again. */
  readonly retry: 'safe' | 'if idempotent' | 'never'
  readonly address?: 'down' | 'in doubt'
}

/** For any reply but a whole and good one with status 200. */
export function judge(reply: Reply, conceal: (text: string) => string): Verdict {
  const { failure, status } = reply
  if (failure) {
    const { code, message } = failure
    if (code !== 'UNAVAILABLE' || reply.isTooLarge) return { code, message, retry: 'never' }
    if (!reply.wasSent) return { code, message, retry: 'safe', address: 'down' }
    return { code, message: `${message}; the request may have run`, retry: 'if idempotent', address: 'in doubt' }
  }
  if (status === 200) return judgeStated(reply.stated!, conceal)
  const refusal = reply.refusal(conceal)
  const said = refusal.message.replace(REQUEST_ID, '')
  const message = `it answered ${status}: ${said}`
  if (wasTurnedAway(reply, said)) {
    return { code: 'UNAVAILABLE', message, retry: 'safe', ...(UNKNOWN_MODEL.test(said) && { address: 'in doubt' }) }
  }
  if (UNAVAILABLE.has(status)) return { code: 'UNAVAILABLE', message, retry: 'if idempotent' }
  // To the client, NOT_FOUND would mean the model here.
  return { code: ['NOT_FOUND', 'UNKNOWN'].includes(refusal.code) ? 'INTERNAL' : refusal.code, message, retry: 'never' }
}

/** For an error inside a stream, whose status says nothing. */
function judgeStated({ code, message }: Failure, conceal: (text: string) => string): Verdict {
  const said = conceal(message).slice(0, LONGEST_ERROR).replace(REQUEST_ID, '')
  const told = `it reported an error: ${said}`
  if (UNKNOWN_MODEL.test(said)) return { code: 'UNAVAILABLE', message: told, retry: 'safe', address: 'in doubt' }
  if (TURNED_AWAY.some((pattern) => pattern.test(said))) return { code: 'UNAVAILABLE', message: told, retry: 'safe' }
  if (code === 'UNAVAILABLE') return { code, message: told, retry: 'if idempotent' }
  return { code: code === 'INVALID_ARG' || code === 'UNSUPPORTED' ? code : 'INTERNAL', message: told, retry: 'never' }
}

function wasTurnedAway({ status, headers }: Reply, said: string): boolean {
  // It overrules the words, which a script that has run may pass on from a call of its own.
  const stated = headers[RETRY_HEADER.toLowerCase()]
  if (stated !== undefined) return stated === 'safe'
  if (status === 429 || (status !== 500 && UNKNOWN_MODEL.test(said))) return true
  return status === 503 && TURNED_AWAY.some((pattern) => pattern.test(said))
}
