// The server's resident size over many requests, and what its arena holds afterwards.
import { setTimeout } from 'node:timers/promises'
import { CONNECTIONS } from '../measure.ts'
import { repositoryOf } from '../scratch.ts'
import { startConsort, withServer } from '../servers.ts'
import { startTable, whole } from '../table.ts'
import { TINY } from '../workloads.ts'
import { WrkRequest } from '../wrk.ts'

const READINGS = 10
const SETTLE_MS = 5000

interface MemoryReport {
  used_bytes: number
  arena_bytes: number
  arena_blocks: number
  requests: number
}

export function benchMemory(requests: number): Promise<void> {
  const printRow = startTable(`Memory over ${whole(requests)} requests to ${TINY.name}`, [
    ['requests', 10],
    ['resident MiB', 12],
  ])
  const request = new WrkRequest(TINY)
  return withServer(startConsort(repositoryOf(TINY)), async (server) => {
    let served = 0
    const printReading = () => printRow(whole(served), (server.residentBytes() / 2 ** 20).toFixed(1))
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

    const report = await settledReport(server.url)
    console.log(`Afterwards: ${JSON.stringify(report)}`)
    if (!isIdle(report)) throw new Error('the idle server still holds tensor memory')
  })
}

/** wrk hangs up on its last requests, and the server may still be finishing those. */
async function settledReport(url: string): Promise<MemoryReport> {
  const deadline = performance.now() + SETTLE_MS
  for (;;) {
    const report = (await (await fetch(`${url}/v2/consort/memory`)).json()) as MemoryReport
    if (isIdle(report) || performance.now() > deadline) return report
    await setTimeout(50)
  }
}

function isIdle({ used_bytes, arena_bytes, arena_blocks, requests }: MemoryReport): boolean {
  return [used_bytes, arena_bytes, arena_blocks, requests].every((count) => count === 0)
}
