// The head of a response, as text.
import { STATUS_CODES } from 'node:http'
import { RETRY_AFTER_SECS } from '../limits.ts'

/** Header lines that are ready to send. Only `withField` makes them, so no value can start a line of its own. */
export type Fields = string & { readonly checked: unique symbol }

const NOT_PRINTABLE = /[^\t -~]/

export const NO_FIELDS = '' as Fields
export const JSON_TYPE = withField(NO_FIELDS, 'Content-Type', 'application/json')

/** The name is the server's own. Throws for a value that is not printable ASCII. */
export function withField(fields: Fields, name: string, value: string | number): Fields {
  if (typeof value === 'string' && NOT_PRINTABLE.test(value)) {
    throw new Error(`header ${name} cannot carry ${JSON.stringify(value)}`)
  }
  return `${fields}${name}: ${value}\r\n` as Fields
}

const OK = statusLine(200)

export function formatHead(status: number, fields: Fields, keepAlive: boolean): string {
  const last = keepAlive ? 'Connection: keep-alive\r\n\r\n' : 'Connection: close\r\n\r\n'
  return (status === 200 ? OK : statusLine(status)) + fields + dateField() + last
}

function statusLine(status: number): string {
  const line = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n`
  return status === 503 ? `${line}Retry-After: ${RETRY_AFTER_SECS}\r\n` : line
}

let date: Fields | undefined

/** Made once a second, and only while there are requests. */
function dateField(): Fields {
  if (date) return date
  const now = new Date()
  setTimeout(() => (date = undefined), 1000 - now.getMilliseconds()).unref()
  return (date = withField(NO_FIELDS, 'Date', now.toUTCString()))
}
