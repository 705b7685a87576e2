import { setTimeout as sleep } from 'node:timers/promises'
import type { Runtime } from '@consort/runtime'
import type { Front } from '@consort/server'
import type { ServerLog } from './log/index.ts'

const SIGNALS = ['SIGINT', 'SIGTERM'] as const
/** How long cancelled requests get for sending their errors. */
const LAST_WORDS_MS = 1000
/** How long models then get for finalizing. */
const UNLOAD_MS = 15_000
/** Under `npm start`, one Ctrl-C arrives twice: from the terminal, and passed on by npm. */
const SAME_SIGNAL_MS = 500

/** Resolves at the first signal. A later one ends the process at once, as it would with no handler. */
export function nextSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    const onSignal = (signal: NodeJS.Signals): void => {
      resolve(signal)
      setTimeout(() => SIGNALS.forEach((name) => process.off(name, onSignal)), SAME_SIGNAL_MS).unref()
    }
    for (const name of SIGNALS) process.on(name, onSignal)
  })
}

const after = (ms: number): Promise<false> => sleep(ms, false, { ref: false })

/** Ends a process that is still there when requests have had `timeoutMs`, and models their time to unload. */
export function exitAfter(timeoutMs: number, log: ServerLog): void {
  void after(timeoutMs + UNLOAD_MS).then(() => {
    log.error({}, 'the models have not unloaded in time, so the server exits without waiting for them')
    return log.exit(1)
  })
}

/** Node's own handler would exit before the log's last lines have been written. */
export function exitOnCrash(log: ServerLog): void {
  process.on('uncaughtException', (err) => {
    log.current = { ...log.current, log_error: true }
    log.error({ err }, 'the server exits after an error that nothing handled')
    void log.exit(1)
  })
}

/** Refuses new requests, lets the others finish within `timeoutMs`, unloads, and gives the exit status. */
export async function shutDown(
  runtime: Runtime,
  fronts: readonly Front[],
  timeoutMs: number,
  log: ServerLog,
): Promise<number> {
  const closed = runtime.close(timeoutMs)
  exitAfter(timeoutMs, log)
  const answered = Promise.all(fronts.map((front) => front.close()))
  const delivered = await Promise.race([answered.then(() => true), after(timeoutMs + LAST_WORDS_MS)])
  for (const front of fronts) front.destroy()
  const status = (await closed) && delivered ? 0 : 1
  if (status !== 0)
    log.error({}, 'Exit timeout expired: the requests that were left have been cancelled (--exit-timeout-secs)')
  if (!(await runtime.tracing.close())) log.warn({}, 'the collector did not take the last spans in time')
  return status
}
