import { fitsGpuArena, type Block } from '@consort/tensor'
import type { WireTensor } from '../protocol/messages.ts'
import type { Handlers } from '../protocol/operations.ts'
import type { GpuArena, Importer } from './arena.ts'
import type { GpuArenas } from './arenas.ts'
import type { GpuOperations } from './operations.ts'

/** What it needs of its worker's connection. */
export interface AccessOwner {
  readonly owner: number
  /** Set if the worker's process is this GPU's shared host. */
  readonly hostedGpu: number | undefined
  onLost(memory: number): void
  onRelease(): void
}

/**
 * One worker's use of the GPUs' arenas. A thread of a GPU's host allocates there by itself. A Python process has no
 * compare-and-swap, so it is lent blocks. Its model's code can send anything, so each request is checked.
 */
export class GpuAccess implements Importer {
  readonly #arenas: GpuArenas
  readonly #worker: AccessOwner
  #attached: GpuArena | undefined
  readonly #imported = new Set<GpuArena>()
  readonly #loans = new Map<string, Block>()
  #hasEnded = false

  readonly handlers: Handlers<GpuOperations> = {
    attachMemory: async () => {
      const gpu = this.#worker.hostedGpu
      if (gpu === undefined || !this.#arenas.hasArenaOn(gpu)) throw new Error('its process has no GPU memory')
      const { id, allocation, capacityBytes } = (this.#attached = await this.#arenas.open(gpu))
      const tablesOffset = this.#arenas.tablesOffsetOf(gpu)
      return { memory: id, gpu, address: allocation.address, byteLength: capacityBytes, tablesOffset }
    },
    describeMemory: ({ memory }) => {
      const arena = this.#arenas.find(memory)
      if (!arena) throw new Error('a tensor of the request was lost when the host of its GPU died')
      const { gpu, handle, capacityBytes } = arena
      this.#import(arena)
      return { gpu, handle, byteLength: capacityBytes }
    },
    borrow: async ({ gpu, byteLengths }) => {
      if (!byteLengths.every((size) => Number.isSafeInteger(size) && size > 0)) throw new Error('a loan needs a size')
      if (!this.#arenas.hasArenaOn(gpu)) return null
      const arena = await this.#arenas.open(gpu)
      if (this.#hasEnded || arena.allocation.handle === undefined) return null
      this.#import(arena)
      if (!byteLengths.every((size) => fitsGpuArena(size, arena.capacityBytes))) return null
      return { memory: arena.id, offsets: this.#lendNew(arena, byteLengths) }
    },
    release: ({ memory, offsets }) => {
      for (const offset of offsets) this.#endLoan(memory, offset).release()
      this.#worker.onRelease()
    },
    copied: ({ gpu, uploadedBytes, downloadedBytes }) => {
      const usage = this.#arenas.usages.get(gpu)
      if (![uploadedBytes, downloadedBytes].every((count) => Number.isSafeInteger(count) && count >= 0)) {
        throw new Error('a count of bytes is malformed')
      }
      if (!usage) return
      usage.uploadedBytes += uploadedBytes
      usage.downloadedBytes += downloadedBytes
    },
  }

  constructor(arenas: GpuArenas, worker: AccessOwner) {
    this.#arenas = arenas
    this.#worker = worker
  }

  /** Lets the worker change and keep a block on a GPU, unless anybody else can read it. */
  lendIfUnshared(block: Block): boolean {
    if (!block.isUnshared) return false
    block.retain()
    this.#loans.set(keyOf(block.gpuMemory!.id, block.offset), block)
    return true
  }

  /** For a loan that the worker will never hear of. */
  takeBack(block: Block): void {
    const key = keyOf(block.gpuMemory!.id, block.offset)
    if (this.#loans.get(key) !== block) return
    this.#loans.delete(key)
    block.release()
  }

  /** Takes over a block that the worker has reported. Throws unless it was the worker's. */
  adopt({ memory, offset, byteLength }: WireTensor): Block {
    if (this.#attached?.id === memory) return this.#attached.adopt(this.#worker.owner, offset, byteLength)
    const loan = this.#loans.get(keyOf(memory, offset))
    // A lent input is still held by its call.
    if (loan?.byteLength !== byteLength || !loan.isUnshared) throw new Error(`it has no such block at ${offset}`)
    return this.#endLoan(memory, offset)
  }

  onLost(arena: GpuArena): void {
    this.#imported.delete(arena)
    this.#worker.onLost(arena.id)
  }

  /** For when the worker has ended. */
  end(): void {
    this.#hasEnded = true
    this.#attached?.reclaim(this.#worker.owner)
    for (const block of this.#loans.values()) block.release()
    this.#loans.clear()
    for (const arena of this.#imported) arena.removeImporter(this)
  }

  #import(arena: GpuArena): void {
    this.#imported.add(arena)
    arena.addImporter(this)
  }

  /** All of them, or none. */
  #lendNew(arena: GpuArena, byteLengths: readonly number[]): number[] {
    const blocks: Block[] = []
    try {
      for (const byteLength of byteLengths) blocks.push(arena.reserve(byteLength))
      for (const block of blocks) this.lendIfUnshared(block)
      return blocks.map(({ offset }) => offset)
    } finally {
      for (const block of blocks) block.release()
    }
  }

  #endLoan(memory: number, offset: number): Block {
    const block = this.#loans.get(keyOf(memory, offset))
    if (!block) throw new Error(`it has no loan at ${offset} of memory ${memory}`)
    this.#loans.delete(keyOf(memory, offset))
    return block
  }
}

function keyOf(memory: number, offset: number): string {
  return `${memory}:${offset}`
}
