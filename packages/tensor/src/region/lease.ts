import { Block } from '../ref.ts'
import { aligned, type Region } from './region.ts'

/** A range of the region that another process fills from the front, so that it can allocate without asking. */
export class Lease {
  readonly offset: number
  readonly byteLength: number
  readonly #region: Region
  #next: number

  /** Throws if the region has no room. */
  constructor(region: Region, byteLength: number) {
    this.byteLength = aligned(byteLength)
    this.offset = this.#next = region.allocate(byteLength)
    this.#region = region
  }

  /** Takes over a block that the process has written. Throws unless it lies in what is left of the lease. */
  adopt(offset: number, byteLength: number): Block {
    if (byteLength === 0) return new Block(this.#region, 0, 0)
    const isInside = offset >= this.#next && byteLength > 0 && offset + byteLength <= this.offset + this.byteLength
    if (!isInside || offset !== aligned(offset) || !Number.isInteger(byteLength)) {
      throw new Error(`${byteLength} bytes at ${offset} are outside its lease`)
    }
    this.#region.free(this.#next, offset - this.#next)
    this.#next = offset + aligned(byteLength)
    return new Block(this.#region, offset, byteLength)
  }

  /** Frees what was not adopted. */
  end(): void {
    const end = this.offset + this.byteLength
    this.#region.free(this.#next, end - this.#next)
    this.#next = end
  }
}
