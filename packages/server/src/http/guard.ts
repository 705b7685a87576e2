// Turns a request away by its head, before any of its body is read.
import { JSON_LENGTH_HEADER } from '@consort/protocol'
import { denialOf, type Gate } from '../access/gate.ts'
import { hostRefusal, pageRefusal } from '../access/sites.ts'
import type { Exchange } from './exchange.ts'
import { JSON_TYPE, NO_FIELDS, withField, type Fields } from './head.ts'
import type { HttpOptions } from './options.ts'
import { apiOf } from './routes.ts'

const CHALLENGE = withField(JSON_TYPE, 'WWW-Authenticate', 'Bearer')
const EXPOSED = withField(
  withField(NO_FIELDS, 'Vary', 'Origin'),
  'Access-Control-Expose-Headers',
  `${JSON_LENGTH_HEADER}, Retry-After, WWW-Authenticate`,
)
const PREFLIGHT = withField(
  withField(NO_FIELDS, 'Access-Control-Allow-Methods', 'GET, POST'),
  'Access-Control-Max-Age',
  600,
)

/** One for each connection. */
export class Guard {
  readonly #options: HttpOptions
  /** Nearly every request has the host of the one before it. */
  #acceptedHost: string | undefined

  constructor(options: HttpOptions) {
    this.#options = options
  }

  /** If not, it has been answered. */
  admits(exchange: Exchange): boolean {
    const { host, origin, fetchSite } = exchange.request
    if (host !== this.#acceptedHost) {
      const refusal = hostRefusal(this.#options, host)
      if (refusal) return refuse(exchange, 403, refusal)
      this.#acceptedHost = host
    }
    if ((origin !== undefined || fetchSite !== undefined) && !this.#admitsPage(exchange)) return false
    const { gate } = this.#options
    return !gate || isEntitled(exchange, gate)
  }

  #admitsPage(exchange: Exchange): boolean {
    const { request, response } = exchange
    const { host, origin, fetchSite } = request
    const allowed = origin && this.#options.corsOrigins?.find((one) => one === origin || one === '*')
    if (!allowed) {
      const fetchMode = request.header('sec-fetch-mode')
      const refusal = pageRefusal(this.#options, { host, origin, fetchSite, fetchMode })
      return !refusal || refuse(exchange, 403, refusal)
    }
    response.extraFields = withField(EXPOSED, 'Access-Control-Allow-Origin', allowed)
    if (request.method !== 'OPTIONS') return true
    // A preflight carries no key.
    const asked = request.header('access-control-request-headers')?.replace(/[^ -~]/g, '') ?? ''
    return answer(exchange, 200, withField(PREFLIGHT, 'Access-Control-Allow-Headers', asked))
  }
}

function isEntitled(exchange: Exchange, gate: Gate): boolean {
  const { request } = exchange
  const denial = denialOf(gate, apiOf(request.url), (name) => request.header(name))
  switch (denial?.kind) {
    case undefined:
      return true
    case 'unauthenticated':
      return refuse(exchange, 401, denial.message, CHALLENGE)
    case 'forbidden':
      return refuse(exchange, 403, denial.message)
    case 'restricted':
      return refuse(exchange, 403, `This API is restricted, expecting header '${denial.header}'`)
  }
}

function refuse(exchange: Exchange, status: number, error: string, fields = JSON_TYPE): false {
  return answer(exchange, status, fields, JSON.stringify({ error }))
}

function answer(exchange: Exchange, status: number, fields: Fields, text?: string): false {
  // A client that was not told to continue may send its body or not, so nothing can follow it.
  if (exchange.request.expect) exchange.response.keepAlive = false
  exchange.sendText(status, fields, text)
  return false
}
