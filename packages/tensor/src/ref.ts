// Tensors as the coordinator holds them: descriptors of bytes that live in shared memory.
import assert from 'node:assert'
import type { DataType } from './datatype.ts'
import type { Shape } from './shape.ts'

/** What a block's bytes go back to: the arena, or a lease of a part of it. Offsets are always the arena's. */
export interface Store {
  view(offset: number, byteLength: number): Buffer
  free(offset: number, byteLength: number): void
}

/** Bytes in a store, written once and then only read. A new block has one reference; its last release frees it. */
export class Block {
  readonly store: Store
  readonly offset: number
  readonly byteLength: number
  /** The block that it is a slice of. */
  readonly #whole: Block | undefined
  #references = 1

  constructor(store: Store, offset: number, byteLength: number, whole?: Block) {
    this.#whole = whole
    this.store = store
    this.offset = offset
    this.byteLength = byteLength
  }

  /** Valid only while a reference is held. */
  bytes(): Buffer {
    return this.store.view(this.offset, this.byteLength)
  }

  /** A block for some of its bytes, which keeps all of them alive. */
  slice(start: number, byteLength: number): Block {
    this.retain()
    return new Block(this.store, this.offset + start, byteLength, this)
  }

  retain(): void {
    assert(this.#references++ > 0, 'a freed block was retained')
  }

  release(): void {
    assert(this.#references > 0, 'a block was released twice')
    if (--this.#references > 0) return
    if (this.#whole) this.#whole.release()
    else this.store.free(this.offset, this.byteLength)
  }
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
