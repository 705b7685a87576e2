// Each workload under wrk, beside a bare node:http server and, where it can run the workload, the real Triton.
import { compare, type Contender, type Schedule } from '../measure.ts'
import { repositoryOf } from '../scratch.ts'
import { startConsort, startFloor, type Server, type StartServer } from '../servers.ts'
import { SAMPLE_COLUMNS, sampleCells, startTable } from '../table.ts'
import { getTriton, TRITON_VERSION } from '../triton.ts'
import type { Workload } from '../workloads.ts'
import { WrkRequest } from '../wrk.ts'

export async function benchThroughput(
  workloads: readonly Workload[],
  options: Schedule & { readonly triton: boolean },
): Promise<void> {
  const startTriton = options.triton && workloads.some(({ isPython }) => isPython) ? tryTriton() : undefined
  const printRow = startTable(
    'Workloads under wrk, against the floor: a bare node:http server that reads the same body',
    [
      ['workload', -12],
      ['connections', 11],
      ['server', -8],
      ...SAMPLE_COLUMNS,
      ['share of floor', 14],
      ...(startTriton ? [[`times Triton ${TRITON_VERSION}`, 19] as const] : []),
    ],
  )
  for (const workload of workloads) {
    const repository = repositoryOf(workload)
    const request = new WrkRequest(workload)
    const withTriton = startTriton && workload.isPython
    const servers: Server[] = []
    try {
      // Both get the same repository and their default flags.
      servers.push(await startConsort(repository))
      if (withTriton) servers.push(await startTriton(repository))
      const floor = await startFloor()
      servers.push(floor)

      const contender = (server: Server): Contender =>
        server === floor ? (load) => request.run(server.url, load) : request.checkedOn(server.url)
      for (const { connections, samples } of await compare(servers.map(contender), options)) {
        for (const [index, server] of servers.entries()) {
          const sample = samples[index]!
          const ratioTo = (other: number) => (sample.perSecond / samples.at(other)!.perSecond).toFixed(2)
          const ratios = [server === floor ? '' : ratioTo(-1), withTriton && index === 0 ? ratioTo(1) : '']
          printRow(workload.name, connections, server.name, ...sampleCells(sample), ...ratios)
        }
      }
    } finally {
      await Promise.all(servers.map((server) => server.stop()))
    }
  }
}

function tryTriton(): StartServer | undefined {
  try {
    return getTriton()
  } catch (error) {
    console.log(`\nTriton is skipped: ${(error as Error).message}`)
    return undefined
  }
}
