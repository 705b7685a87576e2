// The server's resident size over many requests, and what its arena holds afterwards.
import { requireIdle } from '../budget.ts'
import { CONNECTIONS } from '../measure.ts'
import { repositoryOf } from '../scratch.ts'
import { startConsort, withServer } from '../servers.ts'
import { mebibytes, startTable, whole } from '../table.ts'
import { TINY } from '../workloads.ts'
import { WrkRequest } from '../wrk.ts'

const READINGS = 10

export function benchMemory(requests: number): Promise<void> {
  const printRow = startTable(`Memory over ${whole(requests)} requests to ${TINY.name}`, [
    ['requests', 10],
    ['resident MiB', 12],
  ])
  const request = new WrkRequest(TINY)
  return withServer(startConsort(repositoryOf(TINY)), async (server) => {
    let served = 0
    const printReading = () => printRow(whole(served), mebibytes(server.residentBytes().own))
    await request.check(server.url)
    printReading()
    while (served < requests) {
      // wrk runs for a time and not for a count, so readings fall a little past the round numbers.
      const interval = requests / READINGS
      const next = Math.min(requests, (Math.floor(served / interval) + 1) * interval)
      while (served < next)
        served += (await request.run(server.url, { connections: CONNECTIONS[1], seconds: 1 })).requests
      printReading()
    }
    await request.check(server.url)
    await requireIdle(server.url)
  })
}
