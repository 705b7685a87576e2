import assert from 'node:assert'
import { copyParts, totalLength, type ByteSource } from '../copy.ts'
import { ConsortError } from '../errors.ts'
import { claimPages, freePages, OPEN, PAGE_BYTES, pageOf, pagesFor, SMALL_BLOCK_BYTES } from './pages.ts'
import type { ArenaMemory } from './pages.ts'

const ALIGNMENT_BYTES = 64

/** One thread's way to allocate in the arena. It never waits, and never talks to another thread. */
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
   * Allocates a block that holds `parts` end to end, and gives its offset. There is no way to allocate without
   * writing, so a block never shows what an earlier request left there. Throws UNAVAILABLE when there is no room.
   */
  write(parts: readonly Uint8Array[]): number {
    const byteLength = totalLength(parts)
    if (byteLength === 0) return 0
    const offset = this.#allocate(byteLength)
    copyParts(this.view(offset, byteLength), parts)
    return offset
  }

  /** The same for bytes that are yet to be read. If that fails, there is no block. */
  writeFrom(source: ByteSource): number {
    const { byteLength } = source
    if (byteLength === 0) return 0
    const offset = this.#allocate(byteLength)
    try {
      source.fill(this.view(offset, byteLength))
      return offset
    } catch (error) {
      this.free(offset, byteLength)
      throw error
    }
  }

  view(offset: number, byteLength: number): Buffer {
    return Buffer.from(this.#memory.data, offset, byteLength)
  }

  free(offset: number, byteLength: number): void {
    if (byteLength > 0) this.#countDown(pageOf(offset), 1, pagesFor(byteLength))
  }

  #allocate(byteLength: number): number {
    return byteLength <= SMALL_BLOCK_BYTES ? this.#allocateSmall(byteLength) : this.#allocateLarge(byteLength)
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
    this.#openUsedBytes += Math.ceil(byteLength / ALIGNMENT_BYTES) * ALIGNMENT_BYTES
    return offset
  }

  #allocateLarge(byteLength: number): number {
    return this.#claim(byteLength, 1) * PAGE_BYTES
  }

  #claim(byteLength: number, count: number): number {
    const { owners, counts, data } = this.#memory
    const page = claimPages(owners, pagesFor(byteLength), this.#owner)
    if (page === -1) {
      throw new ConsortError(
        'UNAVAILABLE',
        `no room for ${byteLength} bytes in the memory budget of ${data.byteLength} bytes (--memory-budget)`,
      )
    }
    Atomics.store(counts, page, count)
    return page
  }

  #countDown(page: number, by: number, pages: number): void {
    const left = Atomics.sub(this.#memory.counts, page, by) - by
    assert(left >= 0, 'an arena block was freed twice')
    if (left === 0) freePages(this.#memory.owners, page, pages)
  }
}
