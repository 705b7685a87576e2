import type { InferRequest } from '@consort/protocol'
import { isSecretHeader } from '../access/gate.ts'
import { withHeaders, type Header } from '../forwarding.ts'
import type { Exchange } from './exchange.ts'

/** The names stay as they were spelled. */
export function forwardHeaders<Request extends InferRequest>(exchange: Exchange, request: Request): Request {
  const { forwardsHeader, gate } = exchange.context.options
  if (!forwardsHeader) return request
  const { rawHeaders } = exchange.request
  const headers: Header[] = []
  for (let at = 0; at < rawHeaders.length; at += 2) {
    const name = rawHeaders[at]!
    // Node reads each byte of a value as a character.
    if (forwardsHeader(name) && !isSecretHeader(gate, name)) {
      headers.push([name, Buffer.from(rawHeaders[at + 1]!, 'latin1').toString()])
    }
  }
  return withHeaders(request, headers)
}
