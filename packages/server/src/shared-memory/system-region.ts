// A client's file. It is read and written by descriptor: with a mapping, a file that shrinks would end the process.
import { closeSync, constants, fstatSync, openSync, readSync, writeSync } from 'node:fs'
import type { RegionExtent, RegionPlace, RequestInput, ResponseOutput } from '@consort/protocol'
import { ConsortError, invalidArgument } from '@consort/tensor'
import { ClientRegion, fits } from './region.ts'

/** Where Linux keeps what `shm_open` makes. */
const FOLDER = '/dev/shm'
/** Opening must neither follow a link nor wait for the other end of a pipe. */
const OPEN_FLAGS = constants.O_RDWR | constants.O_NOFOLLOW | constants.O_NONBLOCK | constants.O_NOCTTY
/** Node takes the length of one call as a 32-bit integer. */
const MOST_BYTES_AT_ONCE = 2 ** 30

export class SystemRegion extends ClientRegion {
  readonly kind = 'system'
  readonly details: { readonly key: string; readonly offset: number }
  readonly #file: number

  constructor(name: string, extent: RegionExtent) {
    super(name, extent.byteSize)
    this.details = { key: extent.key, offset: extent.offset }
    this.#file = openObject(extent)
  }

  /** It also throws if the file no longer reaches to the end of `place`. */
  override check(subject: string, place: RegionPlace): void {
    super.check(subject, place)
    if (!fits(this.details.offset + place.offset, place.byteSize, fstatSync(this.#file).size))
      throw this.#shrunk(subject)
  }

  sourceAt(subject: string, { offset, byteSize }: RegionPlace): Pick<RequestInput, 'source'> {
    return { source: { byteLength: byteSize, fill: (target) => this.#transfer(readSync, subject, offset, target) } }
  }

  write(subject: string, place: RegionPlace, { bytes }: ResponseOutput): undefined {
    // A write past the end would grow the file.
    this.check(subject, place)
    this.#transfer(writeSync, subject, place.offset, bytes)
  }

  protected close(): void {
    closeSync(this.#file)
  }

  #transfer(move: Move, subject: string, offset: number, bytes: Uint8Array): void {
    for (let done = 0; done < bytes.length;) {
      const length = Math.min(bytes.length - done, MOST_BYTES_AT_ONCE)
      const moved = move(this.#file, bytes, done, length, this.details.offset + offset + done)
      if (moved === 0) throw this.#shrunk(subject)
      done += moved
    }
  }

  #shrunk(subject: string): ConsortError {
    return invalidArgument(`shared memory region '${this.name}' has shrunk, and no longer holds ${subject}`)
  }
}

type Move = (file: number, bytes: Uint8Array, from: number, length: number, position: number) => number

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
