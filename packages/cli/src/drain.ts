import { setTimeout as sleep } from 'node:timers/promises'
import type { Runtime } from '@consort/runtime'
import type { Front } from '@consort/server'
import type { Logger } from '@consort/tensor'
import type { DrainTimes } from './flags/drain.ts'

const LOOK_MS = 20

/** Serves on while clients are sent elsewhere, and resolves when it is time to shut down. */
export async function drain(runtime: Runtime, fronts: readonly Front[], times: DrainTimes, log: Logger): Promise<void> {
  runtime.drain()
  for (const front of fronts) front.drain?.(times.noticeMs)
  log.info({}, `SIGTERM received: draining, so not ready but serving for ${times.noticeMs / 1000} s`)
  if (times.noticeMs > 0) await sleep(times.noticeMs)

  runtime.refuseNewSequences()
  let sequences = runtime.countSequences()
  if (sequences === 0) return
  log.info({ sequences }, `waiting up to ${times.sequencesMs / 1000} s for live sequences to end`)
  for (const end = performance.now() + times.sequencesMs; sequences > 0 && performance.now() < end;) {
    await sleep(LOOK_MS)
    sequences = runtime.countSequences()
  }
  if (sequences > 0) log.warn({ sequences }, 'sequences that have not ended are cut off (--drain-sequences-secs)')
}
