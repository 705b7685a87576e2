// What a fresh server spends on some models: to load them, and for each request.
import { setTimeout } from 'node:timers/promises'
import { warmUp, type Load, type Sample, type Schedule } from './measure.ts'
import { repositoryOf } from './scratch.ts'
import { startConsort, withServer } from './servers.ts'
import type { Models } from './workloads.ts'
import { WrkRequest, type Traffic } from './wrk.ts'

/** Memory is the proportional set size, and CPU time is for one request. */
export interface Cost extends Sample {
  readonly startMs: number
  readonly readyBytes: number
  readonly busyBytes: number
  readonly mainUs: number
  readonly treeUs: number
}

/** One for each number of connections, with the answers checked before and after. */
export function costsOf(
  subject: Models & Traffic,
  connectionCounts: readonly number[],
  schedule: Schedule,
  driver: 'run' | 'runToTheEnd' = 'run',
): Promise<Cost[]> {
  const { seconds } = schedule
  const request = new WrkRequest(subject)
  return withServer(startConsort(repositoryOf(subject)), async (server) => {
    const ready = { startMs: server.startMs, readyBytes: server.proportionalBytes() }
    const run = (load: Load) => request[driver](server.url, load)
    await request.check(server.url)
    await warmUp(run, connectionCounts[0]!, schedule)
    const costs: Cost[] = []
    for (const connections of connectionCounts) {
      const before = server.cpu()
      const [sample, busyBytes] = await Promise.all([
        run({ connections, seconds }),
        // While the connections are still open.
        setTimeout(750 * seconds).then(() => server.proportionalBytes()),
      ])
      const after = server.cpu()
      const each = (figure: 'mainUs' | 'treeUs') => (after[figure] - before[figure]) / sample.requests
      costs.push({ ...sample, ...ready, busyBytes, mainUs: each('mainUs'), treeUs: each('treeUs') })
    }
    await request.check(server.url)
    return costs
  })
}
