import { releaseAll, type Block, type TensorRef } from '@consort/tensor'
import type { GpuAccess } from '../gpu/access.ts'
import type { WireTensor } from '../protocol/messages.ts'
import type { Environment } from './environment.ts'
import type { Lease } from './lease.ts'

/** The worker that wrote the tensors. */
export interface TensorWriter {
  readonly environment: Environment
  readonly owner: number
  readonly gpuAccess: GpuAccess | undefined
}

/** Takes over all the tensors that a worker wrote, or throws and takes none. */
export function adoptAll(writer: TensorWriter, lease: Lease | undefined, wires: readonly WireTensor[]): TensorRef[] {
  const tensors: TensorRef[] = []
  try {
    for (const wire of wires)
      tensors.push({ datatype: wire.datatype, shape: wire.shape, block: adopt(writer, lease, wire) })
    return tensors
  } catch (error) {
    releaseAll(tensors)
    throw error
  }
}

function adopt({ environment, owner, gpuAccess }: TensorWriter, lease: Lease | undefined, wire: WireTensor): Block {
  const { memory, offset, byteLength } = wire
  if (memory === 0) return lease?.adopt(offset, byteLength) ?? environment.file.arena.adopt(owner, offset, byteLength)
  if (!gpuAccess) throw new Error(`there is no memory ${memory}`)
  return gpuAccess.adopt(wire)
}
