// Small workloads over gRPC under perf_analyzer and, where it can run the workload, beside the real Triton.
import { compare, CONNECTIONS, type Schedule } from '../measure.ts'
import { underPerfAnalyzer } from '../perf-analyzer.ts'
import { repositoryOf } from '../scratch.ts'
import { startConsort, withServers } from '../servers.ts'
import { ratioCell, SAMPLE_COLUMNS, sampleCells, startTable } from '../table.ts'
import { TARGET_COLUMN, type Scores } from '../targets.ts'
import { TIMES_TRITON, type Triton } from '../triton.ts'
import { PYTHON_CHAIN, TINY, type Workload } from '../workloads.ts'

export const GRPC_WORKLOADS = [TINY, PYTHON_CHAIN]

export async function benchGrpc(
  workloads: readonly Workload[],
  schedule: Schedule,
  scores: Scores,
  triton?: Triton,
): Promise<void> {
  if (!triton) return console.log('\nThe grpc section is skipped: its client, perf_analyzer, comes with Triton.')
  const printRow = startTable('Workloads over gRPC, under perf_analyzer', [
    ['workload', -12],
    ['concurrency', 11],
    ['server', -8],
    ...SAMPLE_COLUMNS,
    TIMES_TRITON,
    TARGET_COLUMN,
  ])
  for (const workload of workloads) {
    const starts = workload.isPython ? [startConsort, triton.start] : [startConsort]
    await withServers(starts, repositoryOf(workload), async (servers) => {
      const contenders = servers.map(({ grpcAddress }) => underPerfAnalyzer(triton.perfAnalyzer, grpcAddress, workload))
      for (const { connections, samples } of await compare(contenders, schedule)) {
        for (const [index, sample] of samples.entries()) {
          const ratio = index === 0 ? ratioCell(sample, samples[1]) : ''
          const isScored = index === 0 && connections === CONNECTIONS[1]
          const target = isScored ? scores.record(`${workload.name} over gRPC`, 'triton', sample, samples[1]) : ''
          printRow(workload.name, connections, servers[index]!.name, ...sampleCells(sample), ratio, target)
        }
      }
    })
  }
}
