// A GPU's memory as the threads of its host see it.
import { Allocator, fitsGpuArena, gpuArenaMemory } from '@consort/tensor'
import type { GpuOperations } from '../gpu/operations.ts'
import type { Mapping } from '../mapping.ts'
import type { Value } from '../protocol/operations.ts'

/** Bytes on a GPU, which only the driver can read. Like a `Uint8Array` it is a view, and owns nothing. */
export class GpuBytes {
  readonly address: number
  readonly length: number

  constructor(address: number, length: number) {
    this.address = address
    this.length = length
  }

  subarray(start: number, end = this.length): GpuBytes {
    return new GpuBytes(this.address + start, end - start)
  }
}

export type Bytes = Uint8Array | GpuBytes

/** What a batch is put together and taken apart with on a GPU. Its copies are made in order, and may be made late. */
export interface GpuWorkspace {
  /** It lasts until `release`, and is never empty. */
  allocate(byteLength: number): GpuBytes
  /** One of the two, or both, is on the GPU. A source on the host is read at once. */
  copy(target: Bytes, source: Bytes): void
  /** Fills `target` with its own first `byteLength` bytes, over and over. */
  repeat(target: GpuBytes, byteLength: number): void
  /** Waits for all copies. */
  finish(): void
  /** Frees all that has been allocated. It never throws. */
  release(): void
}

/** One thread's way to allocate in its GPU's arena. */
export class GpuAllocator {
  readonly memory: number
  readonly #allocator: Allocator
  readonly #whole: GpuBytes

  constructor(attached: Value<GpuOperations['attachMemory']>, { buffer, start }: Mapping, owner: number) {
    const { memory, gpu, address, byteLength, tablesOffset } = attached
    this.memory = memory
    this.#allocator = new Allocator(gpuArenaMemory(gpu, byteLength, buffer, start + tablesOffset), owner)
    this.#whole = new GpuBytes(address, byteLength)
  }

  /** Undefined for a size that does not belong there. Throws UNAVAILABLE when there is no room. */
  allocate(byteLength: number): GpuBytes | undefined {
    if (byteLength === 0 || !fitsGpuArena(byteLength, this.#whole.length)) return undefined
    return this.view(this.#allocator.allocate(byteLength), byteLength)
  }

  view(offset: number, byteLength: number): GpuBytes {
    return this.#whole.subarray(offset, offset + byteLength)
  }

  offsetOf({ address }: GpuBytes): number {
    return address - this.#whole.address
  }

  free(offset: number, byteLength: number): void {
    this.#allocator.free(offset, byteLength)
  }
}
