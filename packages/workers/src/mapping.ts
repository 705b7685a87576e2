// The arena's file as a SharedArrayBuffer. The file holds the arena's pages, its tables, the jobs' claims, and then the
// tables of each GPU's arena.
import { fstatSync } from 'node:fs'
import { arenaBytes, arenaMemory, type ArenaMemory } from '@consort/tensor'
import { CLAIM_BYTES, MAX_CLAIMS } from './claims.ts'
import { addressOf, mapFile, mapZeros, systemPageBytes } from './system.ts'

/** It can be sent to another thread of its process. A view could not: Node 20 would cut its offset to 32 bits. */
export interface Mapping {
  readonly buffer: SharedArrayBuffer
  /** Where the file starts in `buffer`. */
  readonly start: number
  readonly budgetBytes: number
  readonly fileBytes: number
  /** Of the file's first byte. */
  readonly address: bigint
}

/** If V8 freed a buffer while the file is mapped over it, the allocator would put other data into the file. */
const mapped = new Set<Mapping>()

export function claimsOffset(budgetBytes: number): number {
  return Math.ceil(arenaBytes(budgetBytes) / systemPageBytes()) * systemPageBytes()
}

export function gpuTablesOffset(budgetBytes: number): number {
  return claimsOffset(budgetBytes) + MAX_CLAIMS * CLAIM_BYTES
}

export function mapArena(fd: number, budgetBytes: number): Mapping {
  const fileBytes = fstatSync(fd).size
  // The mapping covers whole pages, at both of its ends.
  const buffer = new SharedArrayBuffer(fileBytes + 2 * systemPageBytes())
  const base = addressOf(new Uint8Array(buffer, 0, 1))
  const start = Number(-base & BigInt(systemPageBytes() - 1))
  const address = base + BigInt(start)
  mapFile(address, fileBytes, fd)
  const mapping = { buffer, start, budgetBytes, fileBytes, address }
  mapped.add(mapping)
  return mapping
}

export function viewsOf({ buffer, start, budgetBytes }: Mapping): { memory: ArenaMemory; claims: Int32Array } {
  const claims = new Int32Array(buffer, start + claimsOffset(budgetBytes), 2 * MAX_CLAIMS)
  return { memory: arenaMemory(budgetBytes, buffer, start), claims }
}

export function unmapArena(mapping: Mapping): void {
  if (mapped.delete(mapping)) mapZeros(mapping.address, mapping.fileBytes)
}
