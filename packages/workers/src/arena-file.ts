import assert from 'node:assert'
import { closeSync, ftruncateSync, writeSync } from 'node:fs'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { Arena, invalidArgument, messageOf } from '@consort/tensor'
import { Claims } from './claims.ts'
import { claimsOffset, gpuTablesOffset, mapArena, unmapArena, viewsOf, type Mapping } from './mapping.ts'
import { createAnonymousFile, removePages, systemPageBytes } from './system.ts'

/** Fresh pages are slow to touch, so a page is given back only once it has been free from one sweep to the next. */
const SWEEP_MS = 1000

/** The coordinator's end of the one file that every worker maps. It gives idle memory back to the system. */
export class ArenaFile {
  readonly fd: number
  readonly arena: Arena
  readonly claims: Claims
  readonly gpuTablesOffset: number
  readonly #mapping: Mapping
  #sweepTimer: NodeJS.Timeout | undefined
  #isClosed = false

  constructor(budgetBytes: number, gpuTableBytes = 0) {
    this.gpuTablesOffset = gpuTablesOffset(budgetBytes)
    this.fd = createAnonymousFile()
    try {
      ftruncateSync(this.fd, this.gpuTablesOffset + gpuTableBytes)
      this.#mapping = mapArena(this.fd, budgetBytes)
    } catch (error) {
      closeSync(this.fd)
      const wanted = `a memory budget of ${budgetBytes} bytes (--memory-budget)`
      throw invalidArgument(`cannot reserve ${wanted}: ${messageOf(error)}`)
    }
    writeSync(this.fd, Uint8Array.of(1), 0, 1, claimsOffset(budgetBytes))
    const { memory, claims } = viewsOf(this.#mapping)
    assert(claims[0] === 1, "the arena's buffer does not show its file")
    this.claims = new Claims(claims)
    this.arena = new Arena(memory)
    this.arena.onFree = this.#scheduleSweep
  }

  /** For when no worker is left. A response that is still being written keeps its bytes until it is released. */
  close(): void {
    if (this.#isClosed) return
    this.#isClosed = true
    clearTimeout(this.#sweepTimer)
    closeSync(this.fd)
    this.arena.onFree = () => this.arena.liveBytes === 0 && unmapArena(this.#mapping)
    this.arena.onFree()
  }

  readonly #scheduleSweep = (): void => {
    this.#sweepTimer ??= setTimeout(() => void this.#sweep(), SWEEP_MS).unref()
  }

  async #sweep(): Promise<void> {
    this.#sweepTimer = undefined
    const pageBytes = systemPageBytes()
    const sweep = this.arena.sweep((offset, byteLength) => {
      // Where the system's pages are larger than the arena's, those at the ends are shared with live blocks.
      const start = Math.ceil(offset / pageBytes) * pageBytes
      const end = Math.floor((offset + byteLength) / pageBytes) * pageBytes
      if (end > start) removePages(this.#mapping.address + BigInt(start), end - start)
    })
    while (!this.#isClosed) {
      const { done, value: isDueAgain } = sweep.next()
      if (done) return isDueAgain ? this.#scheduleSweep() : undefined
      await nextTurn()
    }
  }
}
