// The routes of the trace and log settings: GET reads them, and POST changes some first.
import { isRecord, parseJson } from '@consort/protocol'
import { invalidArgument } from '@consort/tensor'
import { logSettings } from '../settings/log.ts'
import { traceSettings } from '../settings/trace.ts'
import type { Exchange } from './exchange.ts'
import { receiveJson } from './receive.ts'
import type { Target } from './routes.ts'

type Fields = Readonly<Record<string, unknown>>

export function traceSetting(exchange: Exchange, target: Target | undefined): void {
  answer(exchange, (fields) => traceSettings(exchange.context, target?.name, fields))
}

export function logging(exchange: Exchange): void {
  answer(exchange, async (fields) => logSettings(exchange.context, fields))
}

function answer(exchange: Exchange, apply: (fields: Fields) => Promise<object>): void {
  const reply = (fields: Fields): void =>
    void apply(fields).then(
      (settings) => exchange.sendJson(settings),
      (error: unknown) => exchange.failWith(error),
    )
  if (exchange.request.method === 'GET') reply({})
  else receiveJson(exchange, (chunks) => reply(fieldsIn(Buffer.concat(chunks))))
}

function fieldsIn(body: Buffer): Fields {
  const fields = body.length === 0 ? {} : parseJson(body)
  if (isRecord(fields)) return fields
  throw invalidArgument('the settings must be a JSON object')
}
