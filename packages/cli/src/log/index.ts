import { constants, openSync, statSync } from 'node:fs'
import type { LogControl, LogSettings } from '@consort/server'
import type { Logger, LogLevel } from '@consort/tensor'
import type { LogFlags } from '../flags/logs.ts'
import { createFormat } from './format.ts'
import { LogWriter } from './writer.ts'

/** Clients can change its settings while it is in use. */
export interface ServerLog extends Logger, LogControl {
  /** Ends the process, once the lines that are waiting have been written or have had a few seconds. */
  exit(status: number): Promise<never>
}

/** Logging never waits and never throws: a line that cannot be written is dropped and counted. */
export async function createLog(flags: LogFlags): Promise<ServerLog> {
  const initial: LogSettings = {
    log_file: flags.logFile ?? '',
    log_info: flags.logInfo,
    log_warning: flags.logWarning,
    log_error: flags.logError,
    log_verbose_level: flags.logVerbose,
    log_format: flags.logFormat,
  }
  const control: LogControl = {
    initial,
    current: initial,
    get droppedLines() {
      return writer.droppedLines
    },
  }
  const isTerminal = flags.logFile === undefined && process.stderr.isTTY
  const format = await createFormat(isTerminal, () => control.current.log_format === 'ISO8601')
  // To make `process.stderr`, Node sets a pipe or a socket not to block.
  const fd = flags.logFile === undefined ? process.stderr.fd : openLogFile(flags.logFile)
  const writer = new LogWriter(fd, (dropped) =>
    format('warn', { dropped }, `dropped ${dropped} lines of the log, which was full or could not be written`),
  )
  const at =
    (level: LogLevel, setting: keyof LogSettings): Logger[LogLevel] =>
    (fields, message) => {
      if (!control.current[setting]) return
      try {
        writer.add(format(level, fields, message), workerOf(fields))
      } catch {
        writer.countDropped(1)
      }
    }
  return Object.assign(control, {
    debug: at('debug', 'log_verbose_level'),
    info: at('info', 'log_info'),
    warn: at('warn', 'log_warning'),
    error: at('error', 'log_error'),
    async exit(status: number) {
      await writer.flush()
      // Node cannot exit while one of its threads is in a system call.
      if (writer.isBlocked) process.kill(process.pid, 'SIGKILL')
      return process.exit(status)
    },
  })
}

/** A named pipe is opened for reading too, since it could otherwise not be opened before its reader has come. */
function openLogFile(path: string): number {
  const { O_APPEND, O_CREAT, O_NONBLOCK, O_RDWR, O_WRONLY } = constants
  // After a plain `statSync` of a pipe, Node 20's `require` stops following symbolic links.
  const isPipe = statSync(path, { bigint: true, throwIfNoEntry: false })?.isFIFO()
  return openSync(path, (isPipe ? O_RDWR : O_WRONLY) | O_APPEND | O_CREAT | O_NONBLOCK)
}

/** A script's process logs under its instance, and a shared host under its device. */
function workerOf({ instance, device }: { instance?: unknown; device?: unknown }): string | undefined {
  return (instance ?? device)?.toString()
}
