import type { LogControl, LogSettings } from '@consort/server'
import type { Logger, LogLevel } from '@consort/tensor'
import pino from 'pino'
import type { LogFlags } from './flags/logs.ts'

/** Clients can change its settings while it is in use. */
export type ServerLog = Logger & LogControl

/** Writes synchronously, so that the last lines before an exit are never lost. Requests log nothing. */
export async function createLog(flags: LogFlags): Promise<ServerLog> {
  const isTerminal = flags.logFile === undefined && process.stderr.isTTY
  const stream = isTerminal
    ? (await import('pino-pretty')).build({
        destination: 2,
        sync: true,
        hideObject: true,
        ignore: 'pid',
        messageFormat: withSource,
        translateTime: false,
        customPrettifiers: { time: readableTime },
      })
    : pino.destination({ dest: flags.logFile ?? 2, sync: true })
  const initial: LogSettings = {
    log_file: flags.logFile ?? '',
    log_info: flags.logInfo,
    log_warning: flags.logWarning,
    log_error: flags.logError,
    log_verbose_level: flags.logVerbose,
    log_format: flags.logFormat,
  }
  const control: LogControl = { initial, current: initial }
  const timestamp = (): string =>
    control.current.log_format === 'ISO8601' ? pino.stdTimeFunctions.isoTime() : pino.stdTimeFunctions.epochTime()
  const logger = pino(
    { level: 'debug', base: { pid: process.pid }, timestamp, formatters: { level: (level) => ({ level }) } },
    stream,
  )
  const at =
    (level: LogLevel, setting: keyof LogSettings): Logger[LogLevel] =>
    (fields, message) => {
      if (control.current[setting]) logger[level](fields, message)
    }
  return Object.assign(control, {
    debug: at('debug', 'log_verbose_level'),
    info: at('info', 'log_info'),
    warn: at('warn', 'log_warning'),
    error: at('error', 'log_error'),
  })
}

/** The server's own messages name what they are about, but what a model prints does not. */
function withSource({ instance, msg }: Record<string, unknown>): string {
  return instance ? `${String(instance)}: ${String(msg)}` : String(msg)
}

/** Milliseconds since the epoch become the local time of day. */
function readableTime(time: unknown): string {
  if (typeof time !== 'number') return `[${String(time)}]`
  return `[${new Date(time).toTimeString().slice(0, 8)}.${String(time % 1000).padStart(3, '0')}]`
}
