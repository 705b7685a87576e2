// Turns a request away by its head, before any of its body is read.
import { JSON_LENGTH_HEADER } from '@consort/protocol'
import { denialOf } from '../access/gate.ts'
import { hostRefusal, pageRefusal } from '../access/sites.ts'
import { JSON_TYPE, type Exchange } from './exchange.ts'
import type { HttpOptions } from './options.ts'
import { apiOf } from './routes.ts'

const CHALLENGE = { ...JSON_TYPE, 'WWW-Authenticate': 'Bearer' }
const PREFLIGHT = { 'Access-Control-Allow-Methods': 'GET, POST', 'Access-Control-Max-Age': 600 }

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
    const { host } = exchange
    const { origin, 'sec-fetch-site': fetchSite } = exchange.request.headers
    if (host !== this.#acceptedHost) {
      const refusal = hostRefusal(this.#options, host)
      if (refusal) return refuse(exchange, 403, refusal)
      this.#acceptedHost = host
    }
    if ((origin !== undefined || fetchSite !== undefined) && !this.#admitsPage(exchange)) return false
    return isEntitled(exchange)
  }

  #admitsPage(exchange: Exchange): boolean {
    const { request, response, host } = exchange
    const { origin } = request.headers
    const allowed = origin && this.#options.corsOrigins?.find((one) => one === origin || one === '*')
    if (!allowed) {
      const [fetchSite, fetchMode] = [exchange.header('sec-fetch-site'), exchange.header('sec-fetch-mode')]
      const refusal = pageRefusal(this.#options, { host, origin, fetchSite, fetchMode })
      return !refusal || refuse(exchange, 403, refusal)
    }
    response.setHeader('Vary', 'Origin').setHeader('Access-Control-Allow-Origin', allowed)
    response.setHeader('Access-Control-Expose-Headers', `${JSON_LENGTH_HEADER}, Retry-After, WWW-Authenticate`)
    if (request.method !== 'OPTIONS') return true
    // A preflight carries no key.
    const asked = exchange.header('access-control-request-headers')?.replace(/[^ -~]/g, '') ?? ''
    exchange.send(200, { ...PREFLIGHT, 'Access-Control-Allow-Headers': asked })
    return false
  }
}

/** If not, it has been answered. The answer changes when a key is revoked, so it is asked again after the body. */
export function isEntitled(exchange: Exchange): boolean {
  const { gate } = exchange.context.options
  const denial = gate && denialOf(gate, apiOf(exchange.url), (name) => exchange.header(name))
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
  exchange.sendError(status, error, fields)
  return false
}
