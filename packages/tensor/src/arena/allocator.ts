import assert from 'node:assert'
import { copyParts, totalLength, type ByteSource } from '../copy.ts'
import { ConsortError } from '../errors.ts'
import { claimPages, freePages, OPEN, PAGE_BYTES, pageOf, pagesFor, SMALL_BLOCK_BYTES } from './pages.ts'
import { ALIGNMENT_BYTES, RECENT, SWEEPS, TOP, type ArenaMemory } from './pages.ts'

/** A sweep holds pages for a few milliseconds. One that takes longer belongs to a coordinator that is stopped or gone. */
const MAX_SWEEP_WAITS = 100

/** The room that a block takes up, and so a size at which another may start. */
export function aligned(byteLength: number, alignmentBytes = ALIGNMENT_BYTES): number {
  return Math.ceil(byteLength / alignmentBytes) * alignmentBytes
}

/** One thread's way to allocate in the arena, with no round trip. */
export class Allocator {
  readonly #memory: ArenaMemory
  readonly #owner: number
  #openPage = -1
  #openUsedBytes = PAGE_BYTES

  /** `owner` is the id that `Arena.addOwner` gave to this thread. */
  constructor(memory: ArenaMemory, owner: number) {
    this.#memory = memory
    this.#owner = owner
  }

  /**
   * Gives the offset of a new block, or throws UNAVAILABLE when there is no room. The block holds what an earlier request
   * left there, so the caller must overwrite every byte that it hands on.
   */
  allocate(byteLength: number): number {
    if (byteLength === 0) return 0
    return byteLength <= SMALL_BLOCK_BYTES ? this.#allocateSmall(byteLength) : this.#claim(byteLength, 1) * PAGE_BYTES
  }

  /** Allocates a block that holds `parts` end to end. */
  write(parts: readonly Uint8Array[]): number {
    const byteLength = totalLength(parts)
    const offset = this.allocate(byteLength)
    copyParts(this.view(offset, byteLength), parts)
    return offset
  }

  /** The same for bytes that are yet to be read. If that fails, there is no block. */
  writeFrom(source: ByteSource): number {
    const { byteLength } = source
    if (byteLength === 0) return 0
    const offset = this.allocate(byteLength)
    try {
      source.fill(this.view(offset, byteLength))
      return offset
    } catch (error) {
      this.free(offset, byteLength)
      throw error
    }
  }

  view(offset: number, byteLength: number): Buffer {
    return Buffer.from(this.#memory.buffer, this.#memory.start + offset, byteLength)
  }

  free(offset: number, byteLength: number): void {
    if (byteLength > 0) this.#countDown(pageOf(offset), 1, pagesFor(byteLength))
  }

  #allocateSmall(byteLength: number): number {
    if (this.#openUsedBytes + byteLength > PAGE_BYTES) {
      if (this.#openPage !== -1) this.#countDown(this.#openPage, OPEN, 1)
      this.#openPage = -1
      this.#openUsedBytes = PAGE_BYTES
      this.#openPage = this.#claim(byteLength, OPEN)
      this.#openUsedBytes = 0
    }
    Atomics.add(this.#memory.counts, this.#openPage, 1)
    const offset = this.#openPage * PAGE_BYTES + this.#openUsedBytes
    this.#openUsedBytes += aligned(byteLength, this.#memory.alignmentBytes)
    return offset
  }

  #claim(byteLength: number, count: number): number {
    const { status, counts, ages, budgetName } = this.#memory
    const page = this.#findPages(pagesFor(byteLength))
    if (page === -1) throw new ConsortError('UNAVAILABLE', `no room for ${byteLength} bytes in ${budgetName}`)
    const end = page + pagesFor(byteLength)
    Atomics.store(counts, page, count)
    ages.fill(RECENT, page, end)
    for (let top; (top = Atomics.load(status, TOP)) < end;) Atomics.compareExchange(status, TOP, top, end)
    return page
  }

  /** Free pages that a sweep holds for a moment must not make a request fail. */
  #findPages(length: number): number {
    const { status, owners } = this.#memory
    for (let waits = 0; ; waits++) {
      const sweeps = Atomics.load(status, SWEEPS)
      const page = claimPages(owners, length, this.#owner)
      const metSweep = sweeps % 2 !== 0 || Atomics.load(status, SWEEPS) !== sweeps
      if (page !== -1 || !metSweep || waits === MAX_SWEEP_WAITS) return page
      Atomics.wait(status, SWEEPS, sweeps, 1)
    }
  }

  #countDown(page: number, by: number, pages: number): void {
    const left = Atomics.sub(this.#memory.counts, page, by) - by
    assert(left >= 0, 'an arena block was freed twice')
    if (left === 0) freePages(this.#memory.owners, page, pages)
  }
}
