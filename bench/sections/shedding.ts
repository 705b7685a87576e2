// Ten times the load that a model can serve, with no max_queue_size and no flag: what the server does by itself, over time.
import { Client } from 'consort/client'
import { setTimeout } from 'node:timers/promises'
import { checkAnswer } from '../answers.ts'
import { memoryReport, requireIdle } from '../budget.ts'
import { quantile } from '../measure.ts'
import { repositoryOf } from '../scratch.ts'
import { startConsort, withServer } from '../servers.ts'
import { fixed, startTable, whole } from '../table.ts'
import { queued, type Workload } from '../workloads.ts'

const SERVICE_MS = 50
const OFFERED_PER_SECOND = (10 * 1000) / SERVICE_MS
/** Well past the default of --overload-secs. */
const PERIODS = 5
const PERIOD_MS = 5000
const PROBE_EVERY_MS = 100
const TIMEOUTS_MS = [Infinity, 2000]

/** What ended within it. Latencies are in ms. */
class Period {
  readonly served: number[] = []
  readonly refused: number[] = []
  readonly health: number[] = []
  timedOut = 0
  mostBytes = 0
}

export async function benchShedding(): Promise<void> {
  const workload = queued(SERVICE_MS, 0)
  for (const timeoutMs of TIMEOUTS_MS) {
    const clients = timeoutMs === Infinity ? 'wait for ever' : `give up after ${timeoutMs / 1000} s`
    const title = `${OFFERED_PER_SECOND} requests a second for a model that takes ${SERVICE_MS} ms, from clients that ${clients}`
    await withServer(startConsort(repositoryOf(workload)), async ({ url }) => {
      print(title, await overload(url, workload, timeoutMs))
      await requireIdle(url)
    })
  }
}

function print(title: string, periods: readonly Period[]): void {
  const printRow = startTable(title, [
    ['until s', 7],
    ['served', 8],
    ['p99 ms', 8],
    ['refused', 8],
    ['p99 ms', 8],
    ['timed out', 9],
    ['health p99 ms', 13],
    ['most KiB', 9],
  ])
  const rate = (count: number) => fixed((1000 * count) / PERIOD_MS, 1)
  const p99 = (latenciesMs: number[]) => fixed(quantile(latenciesMs, 0.99), 1)
  periods.forEach(({ served, refused, timedOut, health, mostBytes }, at) => {
    const outcomes = [rate(served.length), p99(served), rate(refused.length), p99(refused), rate(timedOut)]
    printRow(whole(((at + 1) * PERIOD_MS) / 1000), ...outcomes, p99(health), whole(mostBytes / 1024))
  })
}

async function overload(url: string, { name, inputs, expected }: Workload, timeoutMs: number): Promise<Period[]> {
  const periods = Array.from({ length: PERIODS }, () => new Period())
  const client = new Client(url, { connections: (OFFERED_PER_SECOND * PERIODS * PERIOD_MS) / 1000 })
  const startMs = performance.now()
  const endMs = startMs + PERIODS * PERIOD_MS
  const current = () => periods[Math.floor((performance.now() - startMs) / PERIOD_MS)] ?? new Period()

  async function infer(dueMs: number): Promise<void> {
    const signal = AbortSignal.timeout(Math.ceil(Math.min(timeoutMs, endMs + PROBE_EVERY_MS - dueMs)))
    try {
      checkAnswer(name, (await client.infer(name, inputs, { signal })).outputs, expected)
      current().served.push(performance.now() - dueMs)
    } catch (error) {
      if (signal.aborted) current().timedOut++
      else if (String(error).includes('is overloaded')) current().refused.push(performance.now() - dueMs)
      else throw error
    }
  }
  async function probe(dueMs: number): Promise<void> {
    if (!(await fetch(`${url}/v2/health/ready`)).ok) throw new Error('the overloaded server said that it is not ready')
    current().health.push(performance.now() - dueMs)
    const { used_bytes, budget_bytes } = await memoryReport(url)
    if (used_bytes > budget_bytes) throw new Error(`the server holds ${used_bytes} bytes, which is past its budget`)
    const period = current()
    period.mostBytes = Math.max(period.mostBytes, used_bytes)
  }
  async function every(intervalMs: number, send: (dueMs: number) => Promise<void>): Promise<void> {
    const sent: Promise<unknown>[] = []
    const failures: unknown[] = []
    for (let dueMs = startMs; dueMs < endMs && failures.length === 0; dueMs += intervalMs) {
      while (dueMs > performance.now()) await setTimeout(dueMs - performance.now())
      sent.push(send(dueMs).catch((error: unknown) => failures.push(error)))
    }
    await Promise.all(sent)
    if (failures.length > 0) throw failures[0]
  }

  try {
    await Promise.all([every(1000 / OFFERED_PER_SECOND, infer), every(PROBE_EVERY_MS, probe)])
  } finally {
    await client.close()
  }
  return periods
}
