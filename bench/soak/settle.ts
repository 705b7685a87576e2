// Waits for a server that has no clients to come to rest, and reads it.
import { once, type EventEmitter } from 'node:events'
import { setTimeout } from 'node:timers/promises'
import type { WorkerStatus } from '../../packages/protocol/dist/index.js'
import { isIdle, type MemoryReport } from '../budget.ts'
import type { Server } from '../servers.ts'
import { grownCounts, read, type Reading } from './growth.ts'
import { ask } from './wires.ts'

const POLL_MS = 100

/** Throws if it is not at rest within `limitMs`. */
export async function comeToRest(server: Server, limitMs: number): Promise<void> {
  const deadlineMs = performance.now() + limitMs
  for (let unrest; (unrest = await unrestOf(server)); await setTimeout(POLL_MS)) {
    if (performance.now() > deadlineMs) throw new Error(`with no client left, ${unrest}`)
  }
}

/** Sockets and threads may still be closing, so counts that are above `early` get `limitMs` to fall. */
export async function takeReading(
  server: Server,
  probe: EventEmitter,
  limitMs: number,
  early?: Reading,
): Promise<Reading> {
  const heap = once(probe, 'heap', { signal: AbortSignal.timeout(limitMs) })
  process.kill(server.pid, 'SIGUSR2')
  const [heapBytes] = (await heap) as [number]
  const deadlineMs = performance.now() + limitMs
  for (;;) {
    await setTimeout(POLL_MS)
    const reading = read(server.pid, heapBytes)
    if (!early || grownCounts(early, reading).length === 0 || performance.now() > deadlineMs) return reading
  }
}

async function unrestOf(server: Server): Promise<string | undefined> {
  const memory = await ask<MemoryReport>(server, 'consort/memory')
  if (!isIdle(memory)) return `the budget still counts ${JSON.stringify(memory)}`
  const rows = await ask<{ state: string; reason?: string }[]>(server, 'repository/index', {})
  const row = rows.find(({ state, reason }) => state !== 'READY' && reason !== 'unloaded')
  if (row) return `the index has ${JSON.stringify(row)}`
  const { workers } = await ask<{ workers: WorkerStatus[] }>(server, 'consort/workers')
  const worker = workers.find(({ state }) => state !== 'idle')
  return worker && `a worker is not idle: ${JSON.stringify(worker)}`
}
