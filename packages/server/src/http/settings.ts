// The routes of the trace and log settings: GET reads them, and POST changes some first.
import { logSettings } from '../settings/log.ts'
import { traceSettings } from '../settings/trace.ts'
import type { Exchange } from './exchange.ts'
import { receiveFields, type JsonFields } from './receive.ts'
import type { Target } from './routes.ts'

export function traceSetting(exchange: Exchange, target: Target | undefined): void {
  answer(exchange, (fields) => traceSettings(exchange.context, target?.name, fields))
}

export function logging(exchange: Exchange): void {
  answer(exchange, async (fields) => logSettings(exchange.context, fields))
}

function answer(exchange: Exchange, apply: (fields: JsonFields) => Promise<object>): void {
  if (exchange.request.method === 'GET') exchange.sendLater(apply({}))
  else receiveFields(exchange, (fields) => exchange.sendLater(apply(fields)))
}
