import { crc32 } from 'node:zlib'
import { Region } from '@consort/tensor'

const SHELF_BYTES = 16 * 1024
const CHECKSUM_DIGITS = 8

/**
 * A process that has quick jobs lined up sends their results together, to wake the coordinator once. Until it does, it
 * keeps a copy of each in this file, where it can be found if a later job turns out to be slow, or is the process's last.
 * A record is a line of the channel after its CRC-32 in hex, since it may be read while it is being written over.
 */
export class Shelf {
  readonly #region = new Region(SHELF_BYTES)

  constructor() {
    try {
      this.#region.open()
      this.#region.pin(SHELF_BYTES)
    } catch {
      // With no shelf, the process sends each result by itself.
    }
  }

  /** Undefined if there is no shelf. */
  get file(): number | undefined {
    return this.byteLength === 0 ? undefined : this.#region.file
  }

  get byteLength(): number {
    return this.#region.pinnedBytes
  }

  resultOf(job: number): Buffer | undefined {
    const records = this.#region.view(0, this.byteLength)
    const start = records.indexOf(`["result",${job},`, CHECKSUM_DIGITS)
    if (start === -1) return undefined
    const line = records.subarray(start, records.indexOf('\n', start) + 1)
    const checksum = Number.parseInt(records.toString('latin1', start - CHECKSUM_DIGITS, start), 16)
    return line.length > 0 && crc32(line) === checksum ? line : undefined
  }

  close(): void {
    this.#region.close()
  }
}
