import { readRegion, type Allocator } from '@consort/tensor'
import { ARENA, type Descriptor } from '../pool/messages.ts'

/** A view of the arena, or a copy of what a Python step wrote, read without the coordinator's help. */
export function bytesAt({ store, offset, byteLength }: Descriptor['block'], allocator: Allocator): Uint8Array {
  return store.file === ARENA.file ? allocator.view(offset, byteLength) : readRegion(store.file, offset, byteLength)
}
