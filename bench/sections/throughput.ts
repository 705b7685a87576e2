// Each workload under wrk, beside a bare node:http server and, where it can run the workload, the real Triton.
import { compare, type Contender, type Schedule } from '../measure.ts'
import { repositoryOf } from '../scratch.ts'
import { startConsort, startFloor, withServers, type Server } from '../servers.ts'
import { ratioCell, SAMPLE_COLUMNS, sampleCells, startTable } from '../table.ts'
import { TIMES_TRITON, type Triton } from '../triton.ts'
import type { Workload } from '../workloads.ts'
import { WrkRequest } from '../wrk.ts'

export async function benchThroughput(
  workloads: readonly Workload[],
  schedule: Schedule,
  triton?: Triton,
): Promise<void> {
  const printRow = startTable(
    'Workloads under wrk, against the floor: a bare node:http server that reads the same body',
    [
      ['workload', -12],
      ['connections', 11],
      ['server', -8],
      ...SAMPLE_COLUMNS,
      ['share of floor', 14],
      ...(triton ? [TIMES_TRITON] : []),
    ],
  )
  for (const workload of workloads) {
    const request = new WrkRequest(workload)
    const withTriton = triton && workload.isPython
    const starts = [startConsort, ...(withTriton ? [triton.start] : []), startFloor]
    await withServers(starts, repositoryOf(workload), async (servers) => {
      const floor = servers.at(-1)
      const contender = (server: Server): Contender =>
        server === floor ? (load) => request.run(server.url, load) : request.checkedOn(server.url)
      for (const { connections, samples } of await compare(servers.map(contender), schedule)) {
        for (const [index, server] of servers.entries()) {
          const sample = samples[index]!
          const ratioTo = (other: number) => ratioCell(sample, samples.at(other))
          const ratios = [server === floor ? '' : ratioTo(-1), withTriton && index === 0 ? ratioTo(1) : '']
          printRow(workload.name, connections, server.name, ...sampleCells(sample), ...ratios)
        }
      }
    })
  }
}
