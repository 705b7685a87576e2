import type { RegionPlace, RequestInput, ResponseOutput } from '@consort/protocol'
import { invalidArgument } from '@consort/tensor'

export type RegionKind = 'system' | 'cuda'

/** A client's region. It is open while it is registered, and while a request that uses it is under way. */
export abstract class ClientRegion {
  abstract readonly kind: RegionKind
  /** What its status has besides the name and the size. */
  abstract readonly details: object
  readonly name: string
  readonly byteSize: number
  onClose: (() => void) | undefined
  #holds = 1

  constructor(name: string, byteSize: number) {
    this.name = name
    this.byteSize = byteSize
  }

  hold(): void {
    this.#holds++
  }

  /** The last one resolves once the region is closed. It never rejects. */
  async release(): Promise<void> {
    if (--this.#holds > 0) return
    this.onClose?.()
    await this.close()
  }

  /** Throws unless `place` is inside the region. */
  check(subject: string, { offset, byteSize }: RegionPlace): void {
    if (fits(offset, byteSize, this.byteSize)) return
    throw invalidArgument(
      `Invalid offset + byte size for shared memory region: '${this.name}' has ${this.byteSize} bytes, ` +
        `and ${subject} asks for ${byteSize} at offset ${offset}`,
    )
  }

  /** The field by which the runtime reads an input at `place`. */
  abstract sourceAt(subject: string, place: RegionPlace): Pick<RequestInput, 'source' | 'gpuSource'>

  /** Gives a promise if the output is not yet written on return. */
  abstract write(subject: string, place: RegionPlace, output: ResponseOutput): Promise<void> | undefined

  protected abstract close(): Promise<void> | void
}

/** It subtracts, since a sum could be past what a double holds exactly. */
export function fits(offset: number, byteSize: number, total: number): boolean {
  return offset <= total && byteSize <= total - offset
}
