// The routes under /v2/systemsharedmemory and /v2/cudasharedmemory.
import { CUDA, SYSTEM } from '../shared-memory/calls.ts'
import type { Exchange } from './exchange.ts'
import { receiveFields } from './receive.ts'
import { decodeName, type Route } from './routes.ts'

const PATH = /^\/v2\/(system|cuda)sharedmemory(?:\/region\/([^/]+))?\/(status|register|unregister)$/

export function sharedMemoryRoute(path: string): Route<undefined> | undefined {
  const [, kind, segment = '', action] = PATH.exec(path) ?? []
  if (!action) return undefined
  const calls = kind === 'system' ? SYSTEM : CUDA
  const name = decodeName(segment, 'region')
  if (action === 'status') {
    return {
      api: 'shared-memory',
      method: 'GET',
      handle: (exchange) => exchange.sendJson(calls.status(exchange.context, name)),
    }
  }
  const handle = (exchange: Exchange): void =>
    receiveFields(exchange, (fields) => {
      if (action === 'register') calls.register(exchange.context, name, fields)
      else calls.unregister(exchange.context, name)
      exchange.send(200)
    })
  return { api: 'shared-memory', method: 'POST', handle }
}
