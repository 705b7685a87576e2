// Each workload under wrk, as a share of what a bare node:http server does with the same requests.
import { compare, type Contender, type Schedule } from '../measure.ts'
import { repositoryOf } from '../scratch.ts'
import { startConsort, startFloor, type Server, type StartServer } from '../servers.ts'
import { SAMPLE_COLUMNS, sampleCells, startTable } from '../table.ts'
import type { Workload } from '../workloads.ts'
import { WrkRequest } from '../wrk.ts'

/** Each gets the same repository and its default flags. */
const MODEL_SERVERS: readonly StartServer[] = [startConsort]

export async function benchThroughput(workloads: readonly Workload[], schedule: Schedule): Promise<void> {
  const printRow = startTable(
    'Workloads under wrk, against the floor: a bare node:http server that reads the same body',
    [['workload', -12], ['connections', 11], ['server', -8], ...SAMPLE_COLUMNS, ['share of floor', 14]],
  )
  for (const workload of workloads) {
    const repository = repositoryOf(workload)
    const request = new WrkRequest(workload)
    const servers: Server[] = []
    try {
      for (const start of MODEL_SERVERS) servers.push(await start(repository))
      const floor = await startFloor()
      servers.push(floor)

      const contender = (server: Server): Contender => {
        return async (load) => {
          if (server !== floor) await request.check(server.url)
          const sample = await request.run(server.url, load)
          if (server !== floor) await request.check(server.url)
          return sample
        }
      }
      for (const { connections, samples } of await compare(servers.map(contender), schedule)) {
        for (const [index, server] of servers.entries()) {
          const sample = samples[index]!
          const share = server === floor ? '' : (sample.perSecond / samples.at(-1)!.perSecond).toFixed(2)
          printRow(workload.name, connections, server.name, ...sampleCells(sample), share)
        }
      }
    } finally {
      await Promise.all(servers.map((server) => server.stop()))
    }
  }
}
