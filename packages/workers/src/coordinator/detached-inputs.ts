import type { TensorRef } from '@consort/tensor'
import type { WireTensor } from '../protocol/messages.ts'
import { adoptAll } from './adopt.ts'
import type { JobContext } from './job.ts'
import { Lease } from './lease.ts'

/** Stands in for a job in the calls that a script makes while it has none. Each lease serves one call. */
export class DetachedInputs {
  readonly #context: JobContext
  #lease: Lease | undefined

  constructor(context: JobContext) {
    this.#context = context
  }

  growLease(byteLength: number): [offset: number, byteLength: number] {
    const { environment, usesLeases } = this.#context
    if (!usesLeases || !Number.isSafeInteger(byteLength) || byteLength < 0)
      throw new TypeError('a lease must have a size')
    this.endLease()
    const lease = (this.#lease = Lease.open(environment.file.arena, environment.budget, byteLength, 0))
    return [lease.offset, lease.byteLength]
  }

  adopt(wires: readonly WireTensor[]): TensorRef[] {
    const tensors = adoptAll(this.#context, this.#lease, wires)
    this.endLease()
    return tensors
  }

  endLease(): void {
    this.#lease?.end()
    this.#lease = undefined
  }
}
