// The routes under /v2/systemsharedmemory and /v2/cudasharedmemory.
import { regionStatus, registerRegion, unregisterRegion } from '../shared-memory/calls.ts'
import type { Exchange } from './exchange.ts'
import { receiveFields } from './receive.ts'
import { decodeName, type Route } from './routes.ts'

const PATH = /^\/v2\/(system|cuda)sharedmemory(?:\/region\/([^/]+))?\/(status|register|unregister)$/

export function sharedMemoryRoute(path: string): Route<undefined> | undefined {
  const [, prefix, segment = '', action] = PATH.exec(path) ?? []
  if (!action) return undefined
  const kind = prefix === 'system' ? 'system' : 'cuda'
  const name = decodeName(segment, 'region')
  if (action === 'status') {
    return {
      api: 'shared-memory',
      method: 'GET',
      handle: (exchange) => exchange.sendJson(regionStatus(exchange.context, kind, name)),
    }
  }
  const handle = (exchange: Exchange): void =>
    receiveFields(exchange, (fields) => {
      if (action === 'register') exchange.sendLater(registerRegion(exchange.context, kind, name, fields))
      else exchange.sendLater(unregisterRegion(exchange.context, kind, name))
    })
  return { api: 'shared-memory', method: 'POST', handle }
}
