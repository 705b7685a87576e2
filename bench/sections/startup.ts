// From spawn to ready, the memory then and after some load, and what a server does when it has nothing to do.
import { setTimeout } from 'node:timers/promises'
import { CONNECTIONS, quantile, type Schedule } from '../measure.ts'
import { repositoryOf } from '../scratch.ts'
import { startConsort, withServer, type Server, type StartServer } from '../servers.ts'
import { fixed, mebibytes, startTable } from '../table.ts'
import type { Triton } from '../triton.ts'
import { PYTHON_CHAIN, TINY, type Workload } from '../workloads.ts'
import { WrkRequest } from '../wrk.ts'

export const STARTUP_WORKLOADS = [TINY, PYTHON_CHAIN]

const TARGETS: Readonly<Record<string, string>> = { tiny: '0.5 s, 130 MiB', python: '0.8 s, 180 MiB' }
/** For the connections to close, and the compiler's threads to finish. */
const SETTLE_MS = 500

export async function benchStartup(workloads: readonly Workload[], schedule: Schedule, triton?: Triton): Promise<void> {
  const printRow = startTable('Start-up, proportional set size with children, and idleness after a short load', [
    ['workload', -8],
    ['server', -8],
    ['ready in s', 10],
    ['CPU s', 6],
    ['ready MiB', 9],
    ['after load MiB', 14],
    ['idle, % of a core', 17],
    ['idle wake-ups a second', 22],
    ['target when ready', 17],
  ])

  async function bench(workload: Workload, start: StartServer): Promise<void> {
    const repository = repositoryOf(workload)
    const starts: { seconds: number; cpuSeconds: number; bytes: number }[] = []
    const median = (figure: keyof (typeof starts)[0]) =>
      quantile(
        starts.map((one) => one[figure]),
        0.5,
      )
    while (starts.length < schedule.rounds) {
      await withServer(start(repository), async (server) => {
        const cpuSeconds = server.cpu().treeUs / 1e6
        if (
          starts.push({ seconds: server.startMs / 1000, cpuSeconds, bytes: server.proportionalBytes() }) <
          schedule.rounds
        )
          return
        await new WrkRequest(workload).checkedOn(server.url)({ connections: CONNECTIONS[1], seconds: schedule.seconds })
        const times = [fixed(median('seconds'), 2), fixed(median('cpuSeconds'), 2)]
        const sizes = [median('bytes'), server.proportionalBytes()].map(mebibytes)
        const target = start === startConsort ? TARGETS[workload.name]! : ''
        printRow(workload.name, server.name, ...times, ...sizes, ...(await idleCells(server, schedule.seconds)), target)
      })
    }
  }

  for (const workload of workloads) {
    await bench(workload, startConsort)
    if (triton && workload.isPython) await bench(workload, triton.start)
  }
}

async function idleCells(server: Server, seconds: number): Promise<string[]> {
  await setTimeout(SETTLE_MS)
  const before = server.cpu()
  await setTimeout(1000 * seconds)
  const after = server.cpu()
  return [
    fixed((after.treeUs - before.treeUs) / 1e4 / seconds, 2),
    fixed((after.wakeUps - before.wakeUps) / seconds, 1),
  ]
}
