import { RepositoryError, Runtime, type ConsortOptions } from '@consort/runtime'
import { startHttp, type Front } from '@consort/server'
import { messageOf, type Logger } from '@consort/tensor'
import type { ServeFlags } from './flags.ts'
import { shutDown, nextSignal } from './shutdown.ts'

const LOOPBACK = ['127.0.0.1', '::1']

/** Serves until a signal comes, and gives the exit status. */
export async function serve(
  modelRepository: string[],
  flags: ServeFlags,
  version: string,
  log: Logger,
): Promise<number> {
  let runtime: Runtime | undefined
  let http: Front
  try {
    runtime = await Runtime.open(runtimeOptions(modelRepository, flags, log))
    const host = flags.httpAddress ?? flags.host
    http = await startHttp(runtime, {
      hosts: host === undefined || host === 'localhost' ? LOOPBACK : [host],
      port: flags.httpPort,
      serverName: flags.id,
      serverVersion: version,
      strictReadiness: flags.strictReadiness,
      maxInputBytes: flags.httpMaxInputSize,
      stallTimeoutMs: flags.stallTimeoutSecs * 1000,
      log,
    })
  } catch (error) {
    // A repository's errors have been logged one by one.
    log.error({}, error instanceof RepositoryError ? 'failed to load all models' : messageOf(error))
    await runtime?.close()
    return 1
  }

  const signal = nextSignal()
  const places = http.addresses.map(({ host, port }) => (host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`))
  log.info({ port: http.addresses[0]!.port }, `Started HTTPService at ${places.join(' and ')}`)
  log.info({}, `${await signal} received: finishing the requests under way`)
  return shutDown(runtime, http, flags.exitTimeoutSecs * 1000, log)
}

function runtimeOptions(modelRepository: string[], flags: ServeFlags, log: Logger): ConsortOptions {
  const { exitOnError, python, memoryBudget, gpus, strictDevices, cpuWorkers, mergeSteps } = flags
  return {
    modelRepository,
    exitOnError,
    python,
    memoryBudget,
    gpus,
    strictDevices,
    cpuWorkers,
    mergeSteps,
    autoCompleteConfig: !flags.disableAutoCompleteConfig && !flags.strictModelConfig,
    defaultMaxBatchSize: flags.backendConfig?.defaultMaxBatchSize,
    stallTimeoutMs: flags.stallTimeoutSecs * 1000,
    log,
  }
}
