import assert from 'node:assert/strict'
import { Block, ConsortError } from '@consort/tensor'

/** One life of a GPU's arena. Its bytes are reached only through `bytesOf`. */
export class FakeGpuMemory {
  isLost = false
  gpuMemory = this
  /** By offset, each whole block that has not been freed, and its bytes. A loss keeps them, so that leaks still show. */
  blocks = new Map()
  #liveBytes = 0
  #nextOffset = 0

  constructor(id, gpu, capacityBytes) {
    Object.assign(this, { id, gpu, capacityBytes })
  }

  get liveBytes() {
    return this.isLost ? 0 : this.#liveBytes
  }

  /** The new block holds what no tensor would. */
  reserve(byteLength) {
    assert(!this.isLost, 'a lost arena was asked for memory')
    if (this.#liveBytes + byteLength > this.capacityBytes)
      throw new ConsortError('UNAVAILABLE', `no room left on GPU ${this.gpu} (--gpu-memory-budget)`)
    const block = new Block(this, this.#nextOffset, byteLength)
    this.blocks.set(block.offset, { block, bytes: Buffer.alloc(byteLength, 0xff) })
    this.#liveBytes += byteLength
    this.#nextOffset += byteLength
    return block
  }

  write([bytes]) {
    const block = this.reserve(bytes.length)
    this.bytesOf(block).set(bytes)
    return block
  }

  bytesOf({ whole, offset, byteLength }) {
    assert(!this.isLost && this.blocks.has(whole.offset), 'a block on a GPU was used after its end')
    return this.blocks.get(whole.offset).bytes.subarray(offset - whole.offset, offset - whole.offset + byteLength)
  }

  view() {
    assert.fail("a GPU's memory was read on the host")
  }

  free(offset, byteLength) {
    this.blocks.delete(offset)
    this.#liveBytes -= byteLength
  }
}

/** What a copy thread does once the copy's time has come. */
export function copyWithin(memory, target, parts) {
  const bytesOf = (block) => (block.gpuMemory === memory ? memory.bytesOf(block) : block.bytes())
  const pieces = parts.map(({ block, start, byteLength }) => bytesOf(block).subarray(start, start + byteLength))
  bytesOf(target).set(Buffer.concat(pieces))
}
