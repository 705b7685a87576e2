import { lossOf, type Copies } from '@consort/scheduler'
import { ConsortError, elementCount, extentOf, Rows } from '@consort/tensor'
import type { Arena, Block, DataType, EncodedTensor, Extent, Shape, TensorRef } from '@consort/tensor'
import type { Assembler } from './assembler.ts'

/** For the coordinator, whose large copies are made by other threads. Nothing may be read before it is `filled`. */
export class BlockAssembler implements Assembler<TensorRef, Extent> {
  readonly #copies: Copies
  readonly #arena: Arena
  readonly #made: Block[] = []

  constructor(arena: Arena, copies: Copies) {
    this.#arena = arena
    this.#copies = copies
  }

  /** An input as a worker that reads these GPUs gets it, so that it is joined in the right memory. */
  asReadOn(gpus: readonly number[], input: TensorRef): TensorRef {
    const { datatype, shape, block } = input
    if (!block.gpuMemory || block.isOnGpu(gpus)) return input
    if (block.isLost) throw new ConsortError('UNAVAILABLE', lossOf(block.gpuMemory).message)
    const { whole, offset, byteLength } = block
    return this.concatenate(datatype, shape, [{ block: whole.hostCopy!, start: offset - whole.offset, byteLength }])
  }

  whole({ block }: TensorRef): Extent {
    return extentOf(block)
  }

  cutterOf(tensor: TensorRef): (start: number, length: number) => Extent {
    const elements = new Rows(tensor, elementCount(tensor.shape))
    return (start, length) => elements.extent(start, start + length)
  }

  concatenate(datatype: DataType, shape: Shape, parts: readonly Extent[]): TensorRef {
    const [first] = parts
    const block =
      parts.length === 1 ? first!.block.slice(first!.start, first!.byteLength) : this.#copies.concatenate(parts)
    this.#made.push(block)
    return { datatype, shape, block }
  }

  store({ datatype, shape, bytes }: EncodedTensor): TensorRef {
    const block = this.#arena.write([bytes])
    this.#made.push(block)
    return { datatype, shape, block }
  }

  bytesOf({ block }: TensorRef): Buffer {
    return block.bytes()
  }

  filled(): Promise<void> {
    return new Promise((resolve, reject) =>
      this.#copies.whenFilled([], (failure) =>
        failure ? reject(new ConsortError(failure.code, failure.message)) : resolve(),
      ),
    )
  }

  /** Gives up its reference to all that it has made. */
  release(): void {
    for (const block of this.#made.splice(0)) block.release()
  }
}
