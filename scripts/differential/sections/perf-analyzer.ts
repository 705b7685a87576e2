// Triton's load generator, unchanged, against Consort. Nothing here depends on how fast or how steady either is.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ANY_VARIATION, runPerfAnalyzer } from '../../../bench/perf-analyzer.ts'
import { scratchFolder } from '../../../bench/scratch.ts'

const SHORT = [
  '--measurement-mode=count_windows',
  '--measurement-request-count=20',
  '--concurrency-range=2',
  ANY_VARIATION,
]
const LIMIT_MS = 120_000
const STREAMING = ['--async', '--streaming']
const PIPELINE = ['batched', 'mix', 'rows']

export async function perfAnalyzer(t, { consort }, { perfAnalyzer: program }) {
  const threeItems = join(scratchFolder(), 'inputs.json')
  writeFileSync(threeItems, JSON.stringify({ data: [{ N: [3] }] }))
  const stream = [...STREAMING, `--input-data=${threeItems}`]
  // Each run has ids of its own, since they run together.
  const sequence = (first) => ['--sequence-length=4', `--sequence-id-range=${first}:${first + 999}`]
  const runs = [
    ['http', 'pipeline', [], PIPELINE],
    ['grpc', 'pipeline', ['-b', '4'], PIPELINE],
    ['grpc', 'nested', ['--async'], [...PIPELINE, 'pipeline']],
    ['grpc', 'count', stream, []],
    ['grpc', 'counted', stream, ['count', 'row']],
    ['http', 'direct', sequence(1000), []],
    ['grpc', 'oldest', [...STREAMING, ...sequence(2000)], []],
    ['grpc', 'running', [...STREAMING, ...sequence(3000)], ['direct', 'mix']],
  ]
  const shared = ['http', 'grpc'].map((front) => [front, 'pipeline', ['--shared-memory=system'], PIPELINE])

  async function check([front, model, flags, steps]) {
    const address = front === 'http' ? new URL(consort.url).host : consort.grpcAddress
    const report = await runPerfAnalyzer(
      program,
      ['-i', front, '-u', address, '-m', model, ...SHORT, ...flags],
      LIMIT_MS,
    )
    const label = `${model} by ${front} ${flags.join(' ')}`
    t.match(report, /Client: +\n +Request count: [1-9].*Server: +\n +Inference count: [1-9]/s, label, { report })
    const breakdown =
      /^ +(\w+), version: .*\n +Inference count: [1-9]\d*\n +Execution count: [1-9]\d*\n.*\n +Avg request latency: [1-9].*(queue|compute)/gm
    t.same([...report.matchAll(breakdown)].map(([, name]) => name).sort(), steps.toSorted(), `${label}: its steps`, {
      report,
    })
  }

  // A run mostly waits for its windows to end. One with shared memory unregisters every region, so those take turns.
  const inTurn = async () => {
    for (const run of shared) await check(run)
  }
  await Promise.all([...runs.map(check), inTurn()])
}
