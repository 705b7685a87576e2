import type { RegionExtent } from '@consort/protocol'
import { ConsortError, invalidArgument } from '@consort/tensor'
import { ClientRegion } from './region.ts'

/** Each takes a file descriptor, which connections need too. */
const MOST_REGIONS = 1024
const LONGEST_NAME = 1024

export interface RegionStatus {
  readonly name: string
  readonly key: string
  readonly offset: number
  readonly byte_size: number
}

/** The regions that clients have registered. All fronts of a server share one. An empty name means every region. */
export class SharedMemory {
  readonly #regions = new Map<string, ClientRegion>()
  /** Those too that are unregistered, and still in use. */
  #open = 0

  register(name: string, extent: RegionExtent): void {
    if (name === '' || name.length > LONGEST_NAME) {
      throw invalidArgument(`a region name of 1 to ${LONGEST_NAME} characters is necessary to register shared memory`)
    }
    if (this.#regions.has(name)) {
      throw new ConsortError('ALREADY_EXISTS', `shared memory region '${name}' already in manager: unregister it first`)
    }
    if (this.#open === MOST_REGIONS) {
      throw new ConsortError('UNAVAILABLE', `there may be ${MOST_REGIONS} shared memory regions: unregister one first`)
    }
    this.#regions.set(name, new ClientRegion(name, extent, () => this.#open--))
    this.#open++
  }

  /** The name is free at once. Requests under way keep the region until they end. */
  unregister(name: string): void {
    for (const each of name === '' ? [...this.#regions.keys()] : [name]) {
      this.#regions.get(each)?.release()
      this.#regions.delete(each)
    }
  }

  status(name: string): RegionStatus[] {
    const regions = name === '' ? [...this.#regions.values()] : [this.get(name)]
    return regions.map(({ name, extent: { key, offset, byteSize } }) => ({ name, key, offset, byte_size: byteSize }))
  }

  get(name: string): ClientRegion {
    const region = this.#regions.get(name)
    if (!region) throw unknownRegion('system', name)
    return region
  }
}

export function unknownRegion(kind: string, name: string): ConsortError {
  return new ConsortError('NOT_FOUND', `Unable to find ${kind} shared memory region: '${name}'`)
}
