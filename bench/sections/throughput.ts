// Each workload under wrk, beside the real Triton or, where that cannot run it, a bare node:http server.
import { compare, CONNECTIONS, type Contender, type Sample, type Schedule } from '../measure.ts'
import { repositoryOf } from '../scratch.ts'
import { startConsort, startFloor, withServers, type Server } from '../servers.ts'
import { ratioCell, SAMPLE_COLUMNS, sampleCells, startTable } from '../table.ts'
import { TARGET_COLUMN, type Scores } from '../targets.ts'
import { TIMES_TRITON, type Triton } from '../triton.ts'
import type { Workload } from '../workloads.ts'
import { WrkRequest } from '../wrk.ts'

export async function benchThroughput(
  workloads: readonly Workload[],
  schedule: Schedule,
  scores: Scores,
  triton?: Triton,
): Promise<void> {
  const printRow = startTable(
    'Workloads under wrk, against Triton or the floor: a bare node:http server that reads the same body',
    [
      ['workload', -12],
      ['connections', 11],
      ['server', -8],
      ...SAMPLE_COLUMNS,
      ['share of floor', 14],
      ...(triton ? [TIMES_TRITON] : []),
      TARGET_COLUMN,
    ],
  )
  for (const workload of workloads) {
    const request = new WrkRequest(workload)
    const withTriton = triton && workload.isPython
    await withServers(
      [startConsort, withTriton ? triton.start : startFloor],
      repositoryOf(workload),
      async (servers) => {
        const [ours, other] = servers as [Server, Server]
        const rival: Contender = withTriton ? request.checkedOn(other.url) : (load) => request.run(other.url, load)
        for (const { connections, samples } of await compare([request.checkedOn(ours.url), rival], schedule)) {
          const [sample, theirs] = samples as [Sample, Sample]
          const ratio = ratioCell(sample, theirs)
          const ratios = withTriton ? ['', ratio] : triton ? [ratio, ''] : [ratio]
          const isBusy = connections === CONNECTIONS[1]
          const target = isBusy ? scores.record(workload.name, withTriton ? 'triton' : 'floor', sample, theirs) : ''
          printRow(workload.name, connections, ours.name, ...sampleCells(sample), ...ratios, target)
          printRow(workload.name, connections, other.name, ...sampleCells(theirs))
        }
      },
    )
  }
}
