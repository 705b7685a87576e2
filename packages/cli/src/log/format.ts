// An entry of the log as text: JSON, or a readable line for a terminal.
import type { LogLevel } from '@consort/tensor'
import pino from 'pino'

/** A message or a field may quote a client's input. */
const MAX_TEXT_CHARACTERS = 32 * 1024

export type Format = (level: LogLevel, fields: object, message: string) => string

export async function createFormat(isTerminal: boolean, hasIsoTimes: () => boolean): Promise<Format> {
  const prettify = isTerminal
    ? (await import('pino-pretty')).prettyFactory({
        hideObject: true,
        ignore: 'pid',
        messageFormat: readableMessage,
        translateTime: false,
        customPrettifiers: { time: readableTime },
      })
    : undefined
  let line = ''
  const logger = pino(
    {
      level: 'debug',
      base: { pid: process.pid },
      timestamp: () => (hasIsoTimes() ? pino.stdTimeFunctions.isoTime() : pino.stdTimeFunctions.epochTime()),
      formatters: { level: (level) => ({ level }), log: shortenFields },
      serializers: { err: (err) => (err instanceof Error ? shortenFields(pino.stdSerializers.err(err)) : err) },
    },
    // pino writes a line before its call returns.
    { write: (json) => void (line = json) },
  )
  return (level, fields, message) => {
    logger[level](fields, shorten(message))
    return prettify ? prettify(line) : line
  }
}

function shortenFields(fields: object): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(fields).map(([name, value]) => [name, typeof value === 'string' ? shorten(value) : value]),
  )
}

/** Keeps both ends, since a traceback names its cause last. */
function shorten(text: string): string {
  const [half, excess] = [MAX_TEXT_CHARACTERS / 2, text.length - MAX_TEXT_CHARACTERS]
  return excess > 0 ? `${text.slice(0, half)} [${excess} characters left out] ${text.slice(-half)}` : text
}

/** The server's own messages name what they are about, but what a model prints does not. */
function readableMessage({ instance, msg, err }: Record<string, unknown>): string {
  const stack = (err as { stack?: string } | undefined)?.stack
  return `${instance ? `${String(instance)}: ` : ''}${String(msg)}${stack ? `\n${stack}` : ''}`
}

/** Milliseconds since the epoch become the local time of day. */
function readableTime(time: unknown): string {
  if (typeof time !== 'number') return `[${String(time)}]`
  return `[${new Date(time).toTimeString().slice(0, 8)}.${String(time % 1000).padStart(3, '0')}]`
}
