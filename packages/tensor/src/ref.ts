// Tensors as the coordinator holds them: descriptors of bytes that live in shared memory.
import assert from 'node:assert'
import type { DataType } from './datatype.ts'
import type { Shape } from './shape.ts'

/** One life of a GPU's arena. The coordinator keeps count of its bytes, and never reads them. */
export interface GpuMemory {
  /** The worker protocol's number for it. The host's arena has 0. */
  readonly id: number
  readonly gpu: number
  readonly capacityBytes: number
  readonly liveBytes: number
  /** Whether the process that owned it has ended. */
  readonly isLost: boolean
}

/** What a block's bytes go back to: an arena, or a lease of a part of one. Offsets are always the arena's. */
export interface Store {
  readonly gpuMemory?: GpuMemory | undefined
  view(offset: number, byteLength: number): Buffer
  free(offset: number, byteLength: number): void
}

/** Bytes in a store, written once and then only read. A new block has one reference; its last release frees it. */
export class Block {
  readonly store: Store
  readonly offset: number
  readonly byteLength: number
  /** Undefined in host memory. An empty block always counts as there. */
  readonly gpuMemory: GpuMemory | undefined
  /** The block that it is a slice of, or else itself. */
  readonly whole: Block
  /** Of a whole block on a GPU, once it has been downloaded. The copy is freed with the block. */
  hostCopy: Block | undefined
  #references = 1

  constructor(store: Store, offset: number, byteLength: number, whole?: Block) {
    this.store = store
    this.offset = byteLength > 0 ? offset : 0
    this.byteLength = byteLength
    this.gpuMemory = byteLength > 0 ? store.gpuMemory : undefined
    this.whole = whole ?? this
  }

  get isOnHost(): boolean {
    return !this.gpuMemory || this.whole.hostCopy !== undefined
  }

  /** Whether its only bytes were on a GPU whose arena has been lost. */
  get isLost(): boolean {
    return !this.isOnHost && this.gpuMemory!.isLost
  }

  /** Whether the holder of this reference is the only one who can read its bytes. */
  get isUnshared(): boolean {
    return this.#references === 1 && this.whole === this
  }

  /** Where its bytes are in the host's arena. Only for a block that `isOnHost`. */
  get hostOffset(): number {
    if (!this.gpuMemory) return this.offset
    assert(this.whole.hostCopy, 'a block on a GPU was read before its download')
    return this.whole.hostCopy.offset + this.offset - this.whole.offset
  }

  isOnGpu(gpus: readonly number[]): boolean {
    return this.gpuMemory !== undefined && !this.gpuMemory.isLost && gpus.includes(this.gpuMemory.gpu)
  }

  /** Only for a block that `isOnHost`. Valid only while a reference is held. */
  bytes(): Buffer {
    const offset = this.hostOffset
    return (this.whole.hostCopy ?? this).store.view(offset, this.byteLength)
  }

  /** A block for some of its bytes, which keeps all of them alive. */
  slice(start: number, byteLength: number): Block {
    this.whole.retain()
    return new Block(this.store, this.offset + start, byteLength, this.whole)
  }

  retain(): void {
    assert(this.#references++ > 0, 'a freed block was retained')
  }

  release(): void {
    assert(this.#references > 0, 'a block was released twice')
    if (--this.#references > 0) return
    if (this.whole !== this) return this.whole.release()
    this.hostCopy?.release()
    this.store.free(this.offset, this.byteLength)
  }
}

/** Some of a block's bytes. It holds no reference. */
export interface Extent {
  readonly block: Block
  readonly start: number
  readonly byteLength: number
}

export function extentOf(block: Block): Extent {
  return { block, start: 0, byteLength: block.byteLength }
}

/** Several descriptors may share a block, each with its own shape. */
export interface TensorRef {
  readonly datatype: DataType
  readonly shape: Shape
  readonly block: Block
}

/** A model's inputs or outputs in the order of its config, with a gap for each one that is absent. */
export type TensorList = readonly (TensorRef | undefined)[]

export function withShape(tensor: TensorRef, shape: Shape): TensorRef {
  return { datatype: tensor.datatype, shape, block: tensor.block }
}

export function releaseAll(tensors: TensorList): void {
  for (const tensor of tensors) tensor?.block.release()
}
