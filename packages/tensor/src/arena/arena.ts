import assert from 'node:assert'
import { totalLength, type ByteSource } from '../copy.ts'
import { Block, type Store } from '../ref.ts'
import { Allocator } from './allocator.ts'
import { createArenaMemory, OPEN, PAGE_BYTES, pageOf, pagesFor, type ArenaMemory } from './pages.ts'

const COORDINATOR = 1
const MOST_OWNERS = 0xffff

/**
 * The coordinator's side of the arena. Workers allocate by themselves and report what they wrote; the coordinator
 * adopts those blocks and frees them after their last reader. What a dead worker never reported is reclaimed.
 */
export class Arena implements Store {
  readonly file = -1
  readonly memory: ArenaMemory
  readonly #allocator: Allocator
  /** For each page, how many adopted blocks start in it, and how many pages they span. */
  readonly #adopted: Int32Array
  readonly #spans: Int32Array
  readonly #spareOwners: number[] = []
  #lastOwner = COORDINATOR
  #livePages = 0

  constructor(byteLength: number) {
    this.memory = createArenaMemory(byteLength)
    this.#allocator = new Allocator(this.memory, COORDINATOR)
    this.#adopted = new Int32Array(this.memory.counts.length)
    this.#spans = new Int32Array(this.memory.counts.length)
  }

  get capacityBytes(): number {
    return this.memory.data.byteLength
  }

  /** Counted in whole pages, since one small block keeps its page from being reused. */
  get liveBytes(): number {
    return this.#livePages * PAGE_BYTES
  }

  /** Blocks that any thread holds, reported or not. It reads the whole page table, so it is for audits. */
  countBlocks(): number {
    let blocks = 0
    for (const count of this.memory.counts) blocks += count & ~OPEN
    return blocks
  }

  /** Copies `parts` into a new block. Throws UNAVAILABLE when there is no room. */
  write(parts: readonly Uint8Array[]): Block {
    return this.adopt(this.#allocator.write(parts), totalLength(parts))
  }

  writeFrom(source: ByteSource): Block {
    return this.adopt(this.#allocator.writeFrom(source), source.byteLength)
  }

  /** Takes over a block that a worker wrote. */
  adopt(offset: number, byteLength: number): Block {
    const page = pageOf(offset)
    if (byteLength > 0 && this.#adopted[page]!++ === 0) this.#livePages += this.#spans[page] = pagesFor(byteLength)
    return new Block(this, offset, byteLength)
  }

  view(offset: number, byteLength: number): Buffer {
    return this.#allocator.view(offset, byteLength)
  }

  free(offset: number, byteLength: number): void {
    const page = pageOf(offset)
    if (byteLength > 0 && --this.#adopted[page]! === 0) this.#livePages -= this.#spans[page]!
    this.#allocator.free(offset, byteLength)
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

  /** Frees all that `owner` holds except adopted blocks. Call it once its thread has ended and its reports are read. */
  removeOwner(owner: number): void {
    const { owners, counts } = this.memory
    for (let page = owners.indexOf(owner); page !== -1;) {
      const adopted = this.#adopted[page]!
      Atomics.store(counts, page, adopted)
      if (adopted === 0) Atomics.store(owners, page, 0)
      page = owners.indexOf(owner, page + (adopted === 0 ? 1 : this.#spans[page]!))
    }
    this.#spareOwners.push(owner)
  }
}
