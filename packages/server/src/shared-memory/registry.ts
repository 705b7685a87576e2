import type { CudaAllocation, RegionExtent } from '@consort/protocol'
import type { InferenceService } from '@consort/runtime'
import { ConsortError, invalidArgument } from '@consort/tensor'
import { CudaRegion } from './cuda-region.ts'
import type { ClientRegion, RegionKind } from './region.ts'
import { SystemRegion } from './system-region.ts'

/** A system region takes a file descriptor, which connections need too. */
const MOST_REGIONS = 1024
const LONGEST_NAME = 1024

/** With the details of its kind. */
export interface RegionStatus {
  readonly name: string
  readonly byte_size: number
}

/** The regions that clients have registered. All fronts of a server share one. An empty name means all of a kind. */
export class SharedMemory {
  readonly #regions = new Map<string, ClientRegion>()
  /** The names of CUDA regions that are being opened. */
  readonly #opening = new Set<string>()
  /** Those too that are unregistered, and still in use. */
  #open = 0

  register(name: string, extent: RegionExtent): void {
    this.#checkNew(name)
    this.#add(new SystemRegion(name, extent))
  }

  async registerCuda(name: string, allocation: CudaAllocation, gpus: InferenceService['gpuRegions']): Promise<void> {
    this.#checkNew(name)
    this.#opening.add(name)
    try {
      this.#add(new CudaRegion(name, allocation, await gpus.open(name, allocation)))
    } finally {
      this.#opening.delete(name)
    }
  }

  /** The name is free at once. Requests under way keep the region until they end, and the promise does not wait for them. */
  async unregister(name: string, kind: RegionKind = 'system'): Promise<void> {
    const regions = this.#matching(name, kind)
    for (const region of regions) this.#regions.delete(region.name)
    await Promise.all(regions.map((region) => region.release()))
  }

  status(name: string, kind: RegionKind): RegionStatus[] {
    return this.#matching(name, kind).map(({ name, details, byteSize }) => ({ name, ...details, byte_size: byteSize }))
  }

  get(name: string): ClientRegion {
    const region = this.#regions.get(name)
    if (!region) throw new ConsortError('NOT_FOUND', `Unable to find shared memory region: '${name}'`)
    return region
  }

  #matching(name: string, kind: RegionKind): ClientRegion[] {
    return [...this.#regions.values()].filter((region) => region.kind === kind && (name === '' || region.name === name))
  }

  #checkNew(name: string): void {
    if (name === '' || name.length > LONGEST_NAME) {
      throw invalidArgument(`a region name of 1 to ${LONGEST_NAME} characters is necessary to register shared memory`)
    }
    if (this.#regions.has(name) || this.#opening.has(name)) {
      throw new ConsortError('ALREADY_EXISTS', `shared memory region '${name}' already in manager: unregister it first`)
    }
    if (this.#open + this.#opening.size === MOST_REGIONS) {
      throw new ConsortError('UNAVAILABLE', `there may be ${MOST_REGIONS} shared memory regions: unregister one first`)
    }
  }

  #add(region: ClientRegion): void {
    this.#regions.set(region.name, region)
    this.#open++
    region.onClose = () => this.#open--
  }
}
