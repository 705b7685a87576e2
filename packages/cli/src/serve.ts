import { setFlagsFromString } from 'node:v8'
import { RepositoryError, Runtime } from '@consort/runtime'
import type { Front } from '@consort/server'
import { messageOf } from '@consort/tensor'
import { openAccess } from './access.ts'
import { drain } from './drain.ts'
import { drainTimes } from './flags/drain.ts'
import { optionsFor, type ServeFlags } from './flags/index.ts'
import { traceOptions } from './flags/tracing.ts'
import { startFronts } from './fronts.ts'
import type { ServerLog } from './log/index.ts'
import { exitAfter, exitOnCrash, nextSignal, shutDown } from './shutdown.ts'

/** Serves until a signal comes, and gives the exit status. */
export async function serve(
  modelRepository: string[],
  flags: ServeFlags,
  version: string,
  log: ServerLog,
): Promise<number> {
  // V8 may take a short-lived object for a long-lived one and make it in the old generation, where each keeps its whole
  // request alive until a full collection. That costs a third of the rate of small requests.
  setFlagsFromString('--no-allocation-site-pretenuring')
  exitOnCrash(log)
  const exitTimeoutMs = flags.exitTimeoutSecs * 1000
  const signal = nextSignal()
  const loading = new AbortController()
  let isServing = false
  void signal.then((name) => {
    if (isServing) return
    log.info({}, `${name} received: giving up the start`)
    exitAfter(exitTimeoutMs, log)
    loading.abort()
  })

  let runtime: Runtime | undefined
  let fronts: Map<string, Front>
  try {
    // First, since the models may take minutes.
    const access = openAccess(flags, log)
    const options = { ...optionsFor('runtime', flags), modelRepository, log, signal: loading.signal }
    const added = flags.model && (await import('./add/serve.ts')).prepareModels(flags.model, options, version)
    runtime = await Runtime.open({ ...options, ...(await added) })
    await runtime.tracing.start(traceOptions(flags, flags.id, version))
    fronts = await startFronts(runtime, flags, access, version, log)
  } catch (error) {
    if (error === loading.signal.reason) return 0
    // A repository's errors have been logged one by one.
    log.error({}, error instanceof RepositoryError ? 'failed to load all models' : messageOf(error))
    await runtime?.close()
    return 1
  }

  isServing = true
  for (const [name, { addresses }] of fronts) {
    const places = addresses.map(({ host, port }) => (host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`))
    log.info({ port: addresses[0]!.port }, `Started ${name} at ${places.join(' and ')}`)
  }
  const received = await signal
  // Nobody waits for a load balancer after Ctrl-C.
  const hasToDrain = received === 'SIGTERM' && (flags.drainSecs > 0 || runtime.countSequences() > 0)
  const times = hasToDrain ? drainTimes(flags) : undefined
  if (times && !loading.signal.aborted) await drain(runtime, [...fronts.values()], times, log)
  log.info({}, `${times ? 'drained' : `${received} received`}: finishing the requests under way`)
  return shutDown(runtime, [...fronts.values()], exitTimeoutMs, log)
}
