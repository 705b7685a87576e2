import assert from 'node:assert'
import { totalLength, type ByteSource } from '../copy.ts'
import { Block, type Store } from '../ref.ts'
import { Allocator } from './allocator.ts'
import { freePages, IDLE, OPEN, PAGE_BYTES, pageOf, pagesFor, RECENT, SMALL_BLOCK_BYTES } from './pages.ts'
import { SWEEPS, TOP, type ArenaMemory } from './pages.ts'

const COORDINATOR = 1
const MOST_OWNERS = 0xffff
/** Giving back so many takes a millisecond or two. */
const MAX_SWEPT_PAGES = 512

/**
 * The coordinator's side of the arena. Workers allocate by themselves and report what they wrote; the coordinator
 * adopts those blocks and frees them after their last reader. What a dead worker never reported is reclaimed.
 */
export class Arena implements Store {
  readonly memory: ArenaMemory
  /** Hears that pages have been freed. */
  onFree: (() => void) | undefined
  readonly #allocator: Allocator
  /** For each page, how many adopted blocks start in it, and how many pages they span. */
  readonly #adopted: Int32Array
  readonly #spans: Int32Array
  readonly #spareOwners: number[] = []
  #lastOwner = COORDINATOR
  #livePages = 0

  constructor(memory: ArenaMemory) {
    this.memory = memory
    this.#allocator = new Allocator(this.memory, COORDINATOR)
    this.#adopted = new Int32Array(this.memory.counts.length)
    this.#spans = new Int32Array(this.memory.counts.length)
  }

  get capacityBytes(): number {
    return this.memory.capacityBytes
  }

  /** Counted in whole pages, since one small block keeps its page from being reused. */
  get liveBytes(): number {
    return this.#livePages * PAGE_BYTES
  }

  /** Blocks that any thread holds, reported or not. It reads the whole page table, so it is for audits. */
  countBlocks(): number {
    let blocks = 0
    for (const count of this.memory.counts.subarray(0, this.memory.status[TOP])) blocks += count & ~OPEN
    return blocks
  }

  /** Copies `parts` into a new block. Throws UNAVAILABLE when there is no room. */
  write(parts: readonly Uint8Array[]): Block {
    return this.#track(this.#allocator.write(parts), totalLength(parts))
  }

  writeFrom(source: ByteSource): Block {
    return this.#track(this.#allocator.writeFrom(source), source.byteLength)
  }

  /** A block for another thread or process to fill. Throws UNAVAILABLE when there is no room. */
  reserve(byteLength: number): Block {
    return this.#track(this.#allocator.allocate(byteLength), byteLength)
  }

  /** Frees the pages of a reservation that lie past its first `usedBytes`, and gives the size that is left to `free`. */
  shrink(offset: number, byteLength: number, usedBytes: number): number {
    const [page, kept] = [pageOf(offset), Math.max(pagesFor(usedBytes), 1)]
    const spare = pagesFor(byteLength) - kept
    if (spare <= 0) return byteLength
    this.#livePages -= spare
    this.#spans[page] = kept
    freePages(this.memory.owners, page + kept, spare)
    this.onFree?.()
    return kept * PAGE_BYTES
  }

  /** Takes over a block that a worker has reported. Throws unless the tables show such a block of that worker's. */
  adopt(owner: number, offset: number, byteLength: number): Block {
    if (byteLength === 0) return new Block(this, 0, 0)
    const { owners, counts, alignmentBytes } = this.memory
    const [first, last] = [pageOf(offset), pageOf(offset + byteLength - 1)]
    let isSound = byteLength <= SMALL_BLOCK_BYTES ? first === last : offset % PAGE_BYTES === 0
    isSound &&= offset % alignmentBytes === 0 && (Atomics.load(counts, first) & ~OPEN) > this.#adopted[first]!
    for (let page = first; isSound && page <= last; page++) {
      isSound = owners[page] === owner && (page === first || counts[page] === 0)
    }
    if (!isSound) throw new Error(`it has no block of ${byteLength} bytes at ${offset}`)
    return this.#track(offset, byteLength)
  }

  view(offset: number, byteLength: number): Buffer {
    return this.#allocator.view(offset, byteLength)
  }

  free(offset: number, byteLength: number): void {
    const page = pageOf(offset)
    this.#allocator.free(offset, byteLength)
    if (byteLength === 0 || --this.#adopted[page]! > 0) return
    this.#livePages -= this.#spans[page]!
    this.onFree?.()
  }

  /**
   * Has `remove` give back the memory of the pages that nobody has claimed since the last sweep. It yields after each
   * stretch, and returns whether it has seen pages that the next sweep may find idle.
   */
  *sweep(remove: (offset: number, byteLength: number) => void): Generator<void, boolean> {
    const { status, owners, ages } = this.memory
    let isDueAgain = false
    for (let page = 0; page < status[TOP]!; page++) {
      if (owners[page] !== 0 || ages[page] === 0) continue
      if (ages[page] === RECENT) {
        ages[page] = IDLE
        isDueAgain = true
        continue
      }
      Atomics.add(status, SWEEPS, 1)
      // A page that only looks free may be claimed and written at any moment, so the sweep claims it first.
      let end = page
      const isIdle = () => end < page + MAX_SWEPT_PAGES && ages[end] === IDLE
      while (isIdle() && Atomics.compareExchange(owners, end, 0, COORDINATOR) === 0) ages[end++] = 0
      remove(page * PAGE_BYTES, (end - page) * PAGE_BYTES)
      freePages(owners, page, end - page)
      Atomics.add(status, SWEEPS, 1)
      page = Math.max(end - 1, page)
      yield
    }
    return isDueAgain
  }

  /** How many threads have an id, for audits. */
  countOwners(): number {
    return this.#lastOwner - COORDINATOR - this.#spareOwners.length
  }

  /** An id for a new thread's `Allocator`. */
  addOwner(): number {
    const owner = this.#spareOwners.pop() ?? ++this.#lastOwner
    assert(owner <= MOST_OWNERS, 'too many threads share the arena')
    return owner
  }

  /** Reclaims what `owner` holds, and lets another thread have its id. */
  removeOwner(owner: number): void {
    this.#spareOwners.push(owner)
    this.reclaim(owner)
  }

  /** Frees all that `owner` holds except adopted blocks. Call it once its thread has ended and its reports are read. */
  reclaim(owner: number): void {
    const { owners, counts } = this.memory
    for (let page = owners.indexOf(owner); page !== -1;) {
      const adopted = this.#adopted[page]!
      Atomics.store(counts, page, adopted)
      if (adopted === 0) Atomics.store(owners, page, 0)
      page = owners.indexOf(owner, page + (adopted === 0 ? 1 : this.#spans[page]!))
    }
    this.onFree?.()
  }

  #track(offset: number, byteLength: number): Block {
    const page = pageOf(offset)
    if (byteLength > 0 && this.#adopted[page]!++ === 0) this.#livePages += this.#spans[page] = pagesFor(byteLength)
    return new Block(this, offset, byteLength)
  }
}
