// Items a second from a producer through a consumer to one gRPC client, beside the real Triton.
import { closedLoop, compare, type Contender, type Schedule } from '../measure.ts'
import { repositoryOf } from '../scratch.ts'
import { startConsort, withServers } from '../servers.ts'
import { readStream, STREAM } from '../streams.ts'
import { ratioCell, sampleCells, startTable, whole } from '../table.ts'
import { TARGET_COLUMN, type Scores } from '../targets.ts'
import { TIMES_TRITON, type Triton } from '../triton.ts'

export const STREAM_ITEMS = 2000

export function benchStream(schedule: Schedule, scores: Scores, triton?: Triton): Promise<void> {
  const printRow = startTable(
    `Streams of ${whole(STREAM_ITEMS)} items, one at a time, read by a gRPC client on node:http2`,
    [
      ['workload', -12],
      ['server', -8],
      ['items a second', 14],
      ['stream p50 ms', 13],
      ['stream p99 ms', 13],
      ['client, % of a core', 19],
      ...(triton ? [TIMES_TRITON, TARGET_COLUMN] : []),
    ],
  )
  const starts = triton ? [startConsort, triton.start] : [startConsort]
  return withServers(starts, repositoryOf(STREAM), async (servers) => {
    // From the last round. Near a whole core, the figure would be the client's and not the server's.
    const clientShares: number[] = []
    const contenders = servers.map(({ grpcAddress }, index): Contender => async (load) => {
      const [startMs, startCpu] = [performance.now(), process.cpuUsage()]
      const streams = await closedLoop(() => readStream(grpcAddress, STREAM.name, STREAM_ITEMS), load)
      const { user, system } = process.cpuUsage(startCpu)
      clientShares[index] = (user + system) / 1000 / (performance.now() - startMs)
      return { ...streams, perSecond: STREAM_ITEMS * streams.perSecond }
    })
    const { samples } = (await compare(contenders, schedule, [1]))[0]!
    for (const [index, sample] of samples.entries()) {
      const ratio = index === 0 ? ratioCell(sample, samples[1]) : ''
      const target = index === 0 ? scores.record(STREAM.name, 'triton', sample, samples[1]) : ''
      printRow(
        STREAM.name,
        servers[index]!.name,
        ...sampleCells(sample),
        whole(100 * clientShares[index]!),
        ratio,
        target,
      )
    }
  })
}
