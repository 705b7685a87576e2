// Tensors cut into rows, and put together again.
import { Block, type Extent, type Store, type TensorRef } from './ref.ts'
import { elementCount, type Shape } from './shape.ts'
import { stringOffsets } from './strings.ts'
import type { DataType } from './datatype.ts'

const NO_BYTES = Buffer.alloc(0)
const NOWHERE: Store = { view: () => NO_BYTES, free() {} }

/** A tensor with no elements that no model has made, so that some of its zeros may only stand for unknown sizes. */
export function blankTensor(datatype: DataType, shape: Shape): TensorRef {
  return { datatype, shape, block: new Block(NOWHERE, 0, 0) }
}

export function isBlank({ block }: TensorRef): boolean {
  return block.store === NOWHERE
}

export interface Concatenator {
  /** A new block with one copy of `parts`, end to end. Throws UNAVAILABLE when there is no room. */
  concatenate(parts: readonly Extent[]): Block
}

export function joinTensor(
  datatype: DataType,
  shape: Shape,
  parts: readonly Extent[],
  copies: Concatenator,
): TensorRef {
  if (elementCount(shape) === 0) return blankTensor(datatype, shape)
  return { datatype, shape, block: copies.concatenate(parts) }
}

/** A tensor seen as `count` rows with equally many elements. It holds no reference, and is valid while one is held. */
export class Rows {
  readonly tensor: TensorRef
  readonly #rowBytes: number
  /** Where each row starts, and the last ends, if they differ in length. */
  readonly #offsets: Uint32Array | undefined

  constructor(tensor: TensorRef, count: number) {
    const { datatype, shape, block } = tensor
    this.tensor = tensor
    this.#rowBytes = count && block.byteLength / count
    if (datatype === 'BYTES' && count > 1 && block.byteLength > 0) {
      this.#offsets = stringOffsets(block.bytes(), count, elementCount(shape) / count)
    }
  }

  /** Copies nothing. Whole elements are cut off, so it is as well aligned as its data type needs. */
  view(from: number, to: number, shape: Shape): TensorRef {
    const start = this.#offsetOf(from)
    return { datatype: this.tensor.datatype, shape, block: this.tensor.block.slice(start, this.#offsetOf(to) - start) }
  }

  extent(from: number, to: number): Extent {
    const start = this.#offsetOf(from)
    return { block: this.tensor.block, start, byteLength: this.#offsetOf(to) - start }
  }

  #offsetOf(row: number): number {
    return this.#offsets ? this.#offsets[row]! : row * this.#rowBytes
  }
}
