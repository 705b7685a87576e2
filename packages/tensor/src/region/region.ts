import { randomUUID } from 'node:crypto'
import { closeSync, ftruncateSync, openSync, readSync, statfsSync, unlinkSync, writeSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { ConsortError, messageOf } from '../errors.ts'
import { Block, type Store } from '../ref.ts'
import { Extents } from './extents.ts'

const REGION_ALIGNMENT_BYTES = 64
const SHRINK_AFTER_MS = 1000
/** The most that Node moves in one read or write. */
const LARGEST_TRANSFER_BYTES = 2 ** 30

export function aligned(byteLength: number): number {
  return Math.ceil(byteLength / REGION_ALIGNMENT_BYTES) * REGION_ALIGNMENT_BYTES
}

/**
 * Tensor memory that other processes can see: one file, in shared memory if there is room there. It is unlinked as soon
 * as it is made, so nothing is left however the server ends. It grows as it is written, and is cut back when it can be.
 */
export class Region implements Store {
  liveBytes = 0
  /** How much of its front is always in the file, so that a process may map it. */
  pinnedBytes = 0
  readonly #capacityBytes: number
  readonly #sharedMemoryFolder: string
  readonly #extents: Extents
  #file = -1
  /** The highest that its top has been since it was last cut back. */
  #peakBytes = 0
  #shrinking: NodeJS.Timeout | undefined

  constructor(capacityBytes: number, sharedMemoryFolder = '/dev/shm') {
    this.#capacityBytes = capacityBytes
    this.#sharedMemoryFolder = sharedMemoryFolder
    this.#extents = new Extents(capacityBytes)
  }

  get file(): number {
    return this.#file
  }

  /** Makes the file, and gives the folder that it is in. */
  open(): string {
    try {
      const { bavail, bsize } = statfsSync(this.#sharedMemoryFolder)
      if (bavail * bsize >= this.#capacityBytes) return this.#openIn(this.#sharedMemoryFolder)
    } catch {
      // There is no such folder, or we may not write there.
    }
    return this.#openIn(tmpdir())
  }

  /** For before it is used. If the disk is full, less is pinned. */
  pin(byteLength: number): void {
    try {
      this.pinnedBytes = writeSync(this.#file, Buffer.alloc(Math.min(byteLength, this.#capacityBytes)), 0, undefined, 0)
    } catch {
      // It works as well unmapped.
    }
  }

  close(): void {
    clearTimeout(this.#shrinking)
    if (this.#file !== -1) closeSync(this.#file)
    this.#file = -1
  }

  /** Gives the offset of `byteLength` bytes, rounded up, for the caller to fill and free. Throws if there is no room. */
  allocate(byteLength: number): number {
    if (byteLength === 0) return 0
    const offset = this.#extents.take(aligned(byteLength))
    if (offset === -1) {
      const message = `no room for ${byteLength} bytes in the memory budget of ${this.#capacityBytes} bytes (--memory-budget)`
      throw new ConsortError('UNAVAILABLE', message)
    }
    this.liveBytes += aligned(byteLength)
    this.#peakBytes = Math.max(this.#peakBytes, offset + aligned(byteLength))
    return offset
  }

  /** Copies `bytes` into a new block. Throws UNAVAILABLE when there is no room. */
  write(bytes: Uint8Array): Block {
    const block = new Block(this, this.allocate(bytes.length), bytes.length)
    try {
      for (let done = 0; done < bytes.length;) {
        done += writeSync(
          this.#file,
          bytes,
          done,
          Math.min(bytes.length - done, LARGEST_TRANSFER_BYTES),
          block.offset + done,
        )
      }
      return block
    } catch (error) {
      block.release()
      throw new ConsortError('UNAVAILABLE', `a tensor could not be written to shared memory: ${messageOf(error)}`)
    }
  }

  view(offset: number, byteLength: number): Buffer {
    return readRegion(this.#file, offset, byteLength)
  }

  free(offset: number, byteLength: number): void {
    if (byteLength === 0) return
    this.#extents.give(offset, aligned(byteLength))
    this.liveBytes -= aligned(byteLength)
    if (this.#file !== -1) this.#shrinking ??= setTimeout(this.#shrink, SHRINK_AFTER_MS).unref()
  }

  /** Keeps all that the last while needed, since fresh pages are dear. */
  readonly #shrink = (): void => {
    const keptBytes = this.#peakBytes
    try {
      ftruncateSync(this.#file, Math.max(keptBytes, this.pinnedBytes))
    } catch {
      // Windows will not cut a file that a process has mapped. It then stays as large as it has been.
    }
    this.#peakBytes = this.#extents.top
    this.#shrinking = this.#peakBytes < keptBytes ? this.#shrinking!.refresh() : undefined
  }

  #openIn(folder: string): string {
    const path = join(folder, `consort-${randomUUID()}`)
    this.#file = openSync(path, 'wx+', 0o600)
    unlinkSync(path)
    return folder
  }
}

/** A copy of a block, aligned for any data type. Any thread may call it. */
export function readRegion(file: number, offset: number, byteLength: number): Buffer {
  const bytes = Buffer.allocUnsafe(byteLength)
  for (let done = 0; done < byteLength;) {
    const count = readSync(file, bytes, done, Math.min(byteLength - done, LARGEST_TRANSFER_BYTES), offset + done)
    // Past the end of the file there is only what a process claimed and never wrote.
    if (count === 0) return bytes.fill(0, done)
    done += count
  }
  return bytes
}
