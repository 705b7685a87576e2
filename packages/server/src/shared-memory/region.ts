// A client's region. It is read and written by descriptor: with a mapping, a file that shrinks would end the process.
import { closeSync, constants, fstatSync, openSync, readSync, writeSync } from 'node:fs'
import type { RegionExtent, RegionPlace } from '@consort/protocol'
import { ConsortError, invalidArgument } from '@consort/tensor'

/** Where Linux keeps what `shm_open` makes. */
const FOLDER = '/dev/shm'
/** Opening must neither follow a link nor wait for the other end of a pipe. */
const OPEN_FLAGS = constants.O_RDWR | constants.O_NOFOLLOW | constants.O_NONBLOCK | constants.O_NOCTTY
/** Node takes the length of one call as a 32-bit integer. */
const MOST_BYTES_AT_ONCE = 2 ** 30

/** It is open while it is registered, and while a request that uses it is under way. */
export class ClientRegion {
  readonly name: string
  readonly extent: RegionExtent
  readonly #file: number
  readonly #onClose: () => void
  #holds = 1

  constructor(name: string, extent: RegionExtent, onClose: () => void) {
    this.name = name
    this.extent = extent
    this.#onClose = onClose
    this.#file = openObject(extent)
  }

  hold(): void {
    this.#holds++
  }

  release(): void {
    if (--this.#holds > 0) return
    closeSync(this.#file)
    this.#onClose()
  }

  /** Throws unless `place` is inside the region, and the file still reaches to its end. */
  check(subject: string, { offset, byteSize }: RegionPlace): void {
    if (!fits(offset, byteSize, this.extent.byteSize)) {
      throw invalidArgument(
        `Invalid offset + byte size for shared memory region: '${this.name}' has ${this.extent.byteSize} bytes, ` +
          `and ${subject} asks for ${byteSize} at offset ${offset}`,
      )
    }
    if (!fits(this.extent.offset + offset, byteSize, fstatSync(this.#file).size)) throw this.#shrunk(subject)
  }

  /** Fills all of `target`, or throws. */
  read(subject: string, offset: number, target: Uint8Array): void {
    this.#transfer(readSync, subject, offset, target)
  }

  /** A write past the end would grow the file, so `check` comes right before it. */
  write(subject: string, offset: number, bytes: Uint8Array): void {
    this.#transfer(writeSync, subject, offset, bytes)
  }

  #transfer(move: Move, subject: string, offset: number, bytes: Uint8Array): void {
    for (let done = 0; done < bytes.length;) {
      const length = Math.min(bytes.length - done, MOST_BYTES_AT_ONCE)
      const moved = move(this.#file, bytes, done, length, this.extent.offset + offset + done)
      if (moved === 0) throw this.#shrunk(subject)
      done += moved
    }
  }

  #shrunk(subject: string): ConsortError {
    return invalidArgument(`shared memory region '${this.name}' has shrunk, and no longer holds ${subject}`)
  }
}

type Move = (file: number, bytes: Uint8Array, from: number, length: number, position: number) => number

/** It subtracts, since a sum could be past what a double holds exactly. */
function fits(offset: number, byteSize: number, total: number): boolean {
  return offset <= total && byteSize <= total - offset
}

function openObject({ key, offset, byteSize }: RegionExtent): number {
  if (process.platform !== 'linux') {
    throw new ConsortError('UNSUPPORTED', `system shared memory needs Linux, and this is ${process.platform}`)
  }
  const name = /^\/?([^/\0]{1,255})$/.exec(key)?.[1]
  if (name === undefined || name === '.' || name === '..') {
    throw invalidArgument(`key must be a name of at most 255 bytes, with no '/' but at its start, such as '/input'`)
  }
  const refusal = (reason: string) => invalidArgument(`Unable to open shared memory region: '${key}' ${reason}`)
  let file: number
  try {
    file = openSync(`${FOLDER}/${name}`, OPEN_FLAGS)
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    if (code === 'ENOENT') throw refusal(`is not in the server's ${FOLDER}`)
    throw refusal(code === 'ELOOP' ? 'is a link' : `cannot be read and written (${code})`)
  }
  const status = fstatSync(file)
  const isPlain = status.isFile() && status.nlink <= 1
  if (isPlain && fits(offset, byteSize, status.size)) return file
  closeSync(file)
  if (!isPlain) throw refusal('is a link, or no plain file')
  throw refusal(`has ${status.size} bytes, too few for a byte_size of ${byteSize} at offset ${offset}`)
}
