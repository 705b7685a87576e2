// A model under an open loop: requests keep coming whether or not the last were answered.
import { Client, ConsortError } from 'consort/client'
import { setTimeout } from 'node:timers/promises'
import { checkAnswer } from '../answers.ts'
import { requireIdle } from '../budget.ts'
import { quantile, type Schedule } from '../measure.ts'
import { repositoryOf } from '../scratch.ts'
import { startConsort, withServer } from '../servers.ts'
import { fixed, startTable, whole } from '../table.ts'
import { queued, type Workload } from '../workloads.ts'
import { benchShedding } from './shedding.ts'

const SERVICE_MS = 10
const QUEUE_SIZE = 8
const MOST_CONNECTIONS = 256
/** Of what the model can serve. */
const LOADS = [0.5, 10]

export async function benchOverload(schedule: Schedule): Promise<void> {
  await benchBoundedQueue(schedule)
  await benchShedding()
}

function benchBoundedQueue({ seconds }: Schedule): Promise<void> {
  const printRow = startTable(`Overload of a model that takes ${SERVICE_MS} ms, with max_queue_size ${QUEUE_SIZE}`, [
    ['offered a second', 16],
    ['accepted', 8],
    ['p50 ms', 8],
    ['p99 ms', 8],
    ['refused', 8],
    ['p50 ms', 8],
    ['p99 ms', 8],
  ])
  const cells = (latenciesMs: number[]) => [
    whole(latenciesMs.length / seconds),
    ...[0.5, 0.99].map((share) => fixed(quantile(latenciesMs, share), 1)),
  ]
  const workload = queued(SERVICE_MS, QUEUE_SIZE)
  return withServer(startConsort(repositoryOf(workload)), async ({ url }) => {
    const client = new Client(url, { connections: MOST_CONNECTIONS })
    const rates = LOADS.map((load) => (load * 1000) / SERVICE_MS)
    try {
      // To warm up.
      await openLoop(client, workload, Math.max(...rates), seconds)
      for (const perSecond of rates) {
        const { accepted, refused } = await openLoop(client, workload, perSecond, seconds)
        printRow(whole(perSecond), ...cells(accepted), ...cells(refused))
      }
    } finally {
      await client.close()
    }
    await requireIdle(url)
  })
}

/** Gives the latencies in ms. Each counts from when its request was due, so a late client hides nothing. */
export async function openLoop(
  client: Client,
  { name, inputs, expected }: Workload,
  perSecond: number,
  seconds: number,
) {
  const accepted: number[] = []
  const refused: number[] = []
  const failures: unknown[] = []
  async function send(dueMs: number): Promise<void> {
    try {
      checkAnswer(name, (await client.infer(name, inputs)).outputs, expected)
      accepted.push(performance.now() - dueMs)
    } catch (error) {
      if (error instanceof ConsortError && error.message.includes('maximum queue size'))
        refused.push(performance.now() - dueMs)
      else failures.push(error)
    }
  }
  const startMs = performance.now()
  const sent: Promise<void>[] = []
  while (sent.length < perSecond * seconds && failures.length === 0) {
    const dueMs = startMs + (1000 * sent.length) / perSecond
    if (dueMs > performance.now()) await setTimeout(dueMs - performance.now())
    else sent.push(send(dueMs))
  }
  await Promise.all(sent)
  if (failures.length > 0) throw failures[0]
  return { accepted, refused }
}
