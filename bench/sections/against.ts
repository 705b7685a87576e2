// This build beside another, to tell a change of a few percent from the machine's drift.
import { openBareModel } from '../embed/bare.ts'
import { EMBEDDERS } from '../embed/models.ts'
import { sentences } from '../embed/sentences.ts'
import { closedLoop, CONNECTIONS, quantile, type Contender, type Schedule } from '../measure.ts'
import { underPerfAnalyzer } from '../perf-analyzer.ts'
import { repositoryOf } from '../scratch.ts'
import { startConsort, withServers, type Server, type StartServer } from '../servers.ts'
import { readStream, STREAM } from '../streams.ts'
import { fixed, startTable } from '../table.ts'
import type { Triton } from '../triton.ts'
import { WORKLOADS } from '../workloads.ts'
import { WrkRequest } from '../wrk.ts'
import { GRPC_WORKLOADS } from './grpc.ts'
import { STREAM_ITEMS } from './stream.ts'

/** `other` is a built clone. gRPC's workloads need `triton`, for its client. */
export async function benchAgainst(other: string, names: readonly string[], schedule: Schedule, triton?: Triton) {
  const printRow = startTable(`This build's rate as a share of the other's, when both run at once`, [
    ['workload', -16],
    ['median', 6],
    ['lower quartile', 14],
    ['upper quartile', 14],
  ])
  const starts: StartServer[] = [startConsort, (repository) => startConsort(repository, [], { clone: other })]
  const measure = (name: string, repository: string, connections: number, on: (server: Server) => Contender) =>
    withServers(starts, repository, async ([ours, theirs]) => {
      const shares = await pairs(on(ours!), on(theirs!), connections, schedule)
      printRow(name, ...[0.5, 0.25, 0.75].map((share) => fixed(quantile(shares, share), 2)))
    })
  const isWanted = ({ name }: { readonly name: string }) => names.includes(name)
  const [, busy] = CONNECTIONS

  for (const workload of WORKLOADS.filter(isWanted)) {
    await measure(workload.name, repositoryOf(workload), busy, ({ url }) => new WrkRequest(workload).checkedOn(url))
  }
  for (const embedder of EMBEDDERS.filter(isWanted)) {
    const { exchanges, close } = await openBareModel(sentences())
    await close()
    const request = new WrkRequest({ name: embedder.name, exchanges })
    await measure(embedder.name, repositoryOf(embedder), busy, ({ url }) => request.checkedOn(url))
  }
  for (const workload of triton ? GRPC_WORKLOADS.filter(isWanted) : []) {
    const on = ({ grpcAddress }: Server) => underPerfAnalyzer(triton!.perfAnalyzer, grpcAddress, workload)
    await measure(`${workload.name} over gRPC`, repositoryOf(workload), busy, on)
  }
  if (!isWanted(STREAM)) return
  await measure(STREAM.name, repositoryOf(STREAM), 1, ({ grpcAddress }) => {
    return (load) => closedLoop(() => readStream(grpcAddress, STREAM.name, STREAM_ITEMS), load)
  })
}

/** The rate of `ours` over that of `theirs` in each round. They run at once: in turns, drift would hide a tenth. */
export async function pairs(ours: Contender, theirs: Contender, connections: number, schedule: Schedule) {
  const both = (seconds: number) => Promise.all([ours({ connections, seconds }), theirs({ connections, seconds })])
  if (schedule.warmUp > 0) await both(schedule.warmUp)
  const shares: number[] = []
  for (let round = 0; round < schedule.rounds; round++) {
    const [one, other] = await both(schedule.seconds)
    shares.push(one.perSecond / other.perSecond)
  }
  return shares
}
