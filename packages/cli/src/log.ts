import type { Logger, LogLevel } from '@consort/tensor'
import pino from 'pino'
import type { ServeFlags } from './flags/index.ts'

/** Writes synchronously, so that the last lines before an exit are never lost. Requests log nothing. */
export async function createLog({ logVerbose, logInfo, logWarning, logError, logFile }: ServeFlags): Promise<Logger> {
  const isTerminal = logFile === undefined && process.stderr.isTTY
  const stream = isTerminal
    ? (await import('pino-pretty')).build({
        destination: 2,
        sync: true,
        hideObject: true,
        ignore: 'pid',
        messageFormat: withSource,
      })
    : pino.destination({ dest: logFile ?? 2, sync: true })
  const logger = pino(
    { level: 'debug', base: { pid: process.pid }, formatters: { level: (level) => ({ level }) } },
    stream,
  )
  const at = (level: LogLevel, isOn: boolean): Logger[LogLevel] => (isOn ? logger[level].bind(logger) : () => {})
  return {
    debug: at('debug', logVerbose > 0),
    info: at('info', logInfo),
    warn: at('warn', logWarning),
    error: at('error', logError),
  }
}

/** The server's own messages name what they are about, but what a model prints does not. */
function withSource({ instance, msg }: Record<string, unknown>): string {
  return instance ? `${String(instance)}: ${String(msg)}` : String(msg)
}
