import { RepositoryError, Runtime } from '@consort/runtime'
import type { Front } from '@consort/server'
import { messageOf } from '@consort/tensor'
import { openAccess } from './access.ts'
import { optionsFor, type ServeFlags } from './flags/index.ts'
import { traceOptions } from './flags/tracing.ts'
import { startFronts } from './fronts.ts'
import type { ServerLog } from './log.ts'
import { shutDown, nextSignal } from './shutdown.ts'

/** Serves until a signal comes, and gives the exit status. */
export async function serve(
  modelRepository: string[],
  flags: ServeFlags,
  version: string,
  log: ServerLog,
): Promise<number> {
  let runtime: Runtime | undefined
  let fronts: Map<string, Front>
  try {
    // First, since the models may take minutes.
    const access = openAccess(flags, log)
    runtime = await Runtime.open({ ...optionsFor('runtime', flags), modelRepository, log })
    await runtime.tracing.start(traceOptions(flags, flags.id, version))
    fronts = await startFronts(runtime, flags, access, version, log)
  } catch (error) {
    // A repository's errors have been logged one by one.
    log.error({}, error instanceof RepositoryError ? 'failed to load all models' : messageOf(error))
    await runtime?.close()
    return 1
  }

  const signal = nextSignal()
  for (const [name, { addresses }] of fronts) {
    const places = addresses.map(({ host, port }) => (host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`))
    log.info({ port: addresses[0]!.port }, `Started ${name} at ${places.join(' and ')}`)
  }
  log.info({}, `${await signal} received: finishing the requests under way`)
  return shutDown(runtime, [...fronts.values()], flags.exitTimeoutSecs * 1000, log)
}
