// Waits for a server that has no clients to come to rest, and reads it.
import { once, type EventEmitter } from 'node:events'
import { setTimeout } from 'node:timers/promises'
import type { MemoryStatus } from '../../packages/runtime/dist/index.js'
import { isIdle } from '../budget.ts'
import { descendantsOf } from '../processes.ts'
import type { Server } from '../servers.ts'
import { grownCounts, read, type Reading } from './growth.ts'
import { ask, workersOf } from './wires.ts'

const POLL_MS = 100
/** The shared host keeps so many threads. Those that it adds under load must end when it is idle. */
export const CPU_WORKERS = 2

/** Throws if it is not at rest within `limitMs`. */
export async function comeToRest(server: Server, limitMs: number): Promise<void> {
  const deadlineMs = performance.now() + limitMs
  for (let unrest; (unrest = await unrestOf(server)); await setTimeout(POLL_MS)) {
    if (performance.now() > deadlineMs) throw new Error(`with no client left, ${unrest}`)
  }
}

/** Sockets and threads may still be closing, so counts that are above `early` get `limitMs` to fall. */
export async function takeReading(server: Server, probe: EventEmitter, limitMs: number, early?: Reading) {
  const workers = await workersOf(server)
  const hosts = new Set(workers.filter(({ backend }) => backend !== 'python').map(({ id }) => id))
  let line = ''
  for (const pid of [...hosts, server.pid]) {
    process.kill(pid, 'SIGUSR2')
    ;[line] = (await once(probe, 'line', { signal: AbortSignal.timeout(limitMs) })) as [string]
  }
  const deadlineMs = performance.now() + limitMs
  for (;;) {
    await setTimeout(POLL_MS)
    const reading = read(server.pid, JSON.parse(line).soakHeapBytes)
    if (!early || grownCounts(early, reading).length === 0 || performance.now() > deadlineMs) return reading
  }
}

async function unrestOf(server: Server): Promise<string | undefined> {
  const memory = await ask<MemoryStatus>(server, 'consort/memory')
  if (!isIdle(memory)) return `the budget still counts ${JSON.stringify(memory)}`
  const rows = await ask<{ state: string; reason?: string }[]>(server, 'repository/index', {})
  const row = rows.find(({ state, reason }) => state !== 'READY' && reason !== 'unloaded')
  if (row) return `the index has ${JSON.stringify(row)}`
  const workers = await workersOf(server)
  const worker = workers.find(({ state, thread }) => state !== 'idle' || thread >= CPU_WORKERS)
  if (worker) return `a worker is not idle, or is one too many: ${JSON.stringify(worker)}`
  const stray = descendantsOf(server.pid).find((pid) => !workers.some(({ id }) => id === pid))
  return stray === undefined ? undefined : `process ${stray} is no worker's`
}
