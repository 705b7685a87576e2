// A client's allocation on a GPU. Another process has it open, and does the copies.
import type { CudaAllocation, RegionPlace, RequestInput, ResponseOutput } from '@consort/protocol'
import type { GpuRegion } from '@consort/runtime'
import { ClientRegion } from './region.ts'

export class CudaRegion extends ClientRegion {
  readonly kind = 'cuda'
  readonly details: { readonly device_id: number }
  readonly #memory: GpuRegion

  constructor(name: string, { gpu, byteSize }: CudaAllocation, memory: GpuRegion) {
    super(name, byteSize)
    this.details = { device_id: gpu }
    this.#memory = memory
  }

  sourceAt(_subject: string, { offset, byteSize }: RegionPlace): Pick<RequestInput, 'gpuSource'> {
    const gpu = this.details.device_id
    return { gpuSource: { gpu, byteLength: byteSize, fill: (target) => this.#memory.read(offset, target) } }
  }

  write(_subject: string, { offset }: RegionPlace, { datatype, shape, block }: ResponseOutput): Promise<void> {
    return this.#memory.write(offset, { datatype, shape, block: block! })
  }

  protected close(): Promise<void> {
    return this.#memory.close()
  }
}
