import assert from 'node:assert'
import { Arena, type ArenaMemory, type Block, type GpuMemory } from '@consort/tensor'
import type { Requester } from '../protocol/operations.ts'
import type { CopyOperations } from './operations.ts'

/** What the GPU's host has made. */
export interface GpuAllocation {
  readonly id: number
  readonly gpu: number
  /** Unset where the driver has no CUDA IPC. */
  readonly handle: string | undefined
  /** In that host's own address space. */
  readonly address: number
  /** The host's thread for copies. */
  readonly link: Requester<CopyOperations>
}

/** A process that has opened an arena by its handle. */
export interface Importer {
  onLost(arena: GpuArena): void
}

/** The coordinator's side of one life of a GPU's arena. The next life reuses its tables, so a lost one leaves them alone. */
export class GpuArena extends Arena implements GpuMemory {
  readonly gpuMemory = this
  readonly id: number
  readonly gpu: number
  readonly allocation: GpuAllocation
  isLost = false
  readonly #importers = new Set<Importer>()

  constructor(tables: ArenaMemory, allocation: GpuAllocation) {
    super(tables)
    this.id = allocation.id
    this.gpu = allocation.gpu
    this.allocation = allocation
  }

  /** What another process opens this arena by. Throws if none can. */
  get handle(): string {
    const { handle } = this.allocation
    if (handle !== undefined) return handle
    const fix = 'start the server with --gpu-memory-budget 0 to pass tensors through host memory'
    throw new Error(`GPU ${this.gpu} has no CUDA IPC, so other processes cannot read its tensors: ${fix}`)
  }

  override get liveBytes(): number {
    return this.isLost ? 0 : super.liveBytes
  }

  get isInUse(): boolean {
    return this.liveBytes > 0 || this.#importers.size > 0
  }

  /** Its host is kept until `removeImporter`. */
  addImporter(importer: Importer): void {
    this.#importers.add(importer)
  }

  removeImporter(importer: Importer): void {
    if (this.#importers.delete(importer)) this.onFree?.()
  }

  lose(): void {
    this.isLost = true
    for (const importer of this.#importers) importer.onLost(this)
    this.#importers.clear()
  }

  override view(_offset: number, byteLength: number): Buffer {
    assert(byteLength === 0, "the coordinator cannot read a GPU's memory")
    return Buffer.alloc(0)
  }

  override reserve(byteLength: number): Block {
    assert(!this.isLost, 'a lost arena has no memory')
    return super.reserve(byteLength)
  }

  override free(offset: number, byteLength: number): void {
    if (!this.isLost) super.free(offset, byteLength)
  }

  override reclaim(owner: number): void {
    if (!this.isLost) super.reclaim(owner)
  }
}
