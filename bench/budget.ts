// What Consort says that it holds. The answer walks the arena, so it is not asked for often.
import { setTimeout } from 'node:timers/promises'
import type { MemoryStatus } from '../packages/runtime/dist/index.js'

const SETTLE_MS = 5000

export async function memoryReport(url: string): Promise<MemoryStatus> {
  return (await (await fetch(`${url}/v2/consort/memory`)).json()) as MemoryStatus
}

/** Prints what is live after a load, and fails if anything is. The server may still be finishing its last requests. */
export async function requireIdle(url: string): Promise<void> {
  const deadline = performance.now() + SETTLE_MS
  let report: MemoryStatus
  while (!isIdle((report = await memoryReport(url))) && performance.now() < deadline) await setTimeout(50)
  console.log(`Afterwards: ${JSON.stringify(report)}`)
  if (!isIdle(report)) throw new Error('the idle server still holds tensor memory')
}

export function isIdle({ used_bytes, arena_bytes, arena_blocks, requests }: MemoryStatus): boolean {
  return [used_bytes, arena_bytes, arena_blocks, requests].every((count) => count === 0)
}
