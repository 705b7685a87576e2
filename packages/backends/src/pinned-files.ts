import { closeSync, fstatSync, openSync, statSync, writeFile, type BigIntStats } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { promisify } from 'node:util'
import { createAnonymousFile } from '@consort/workers'

/** For all of a model's files. Any more are only held open, which keeps them through a rename or a delete, but not a write. */
const MAX_COPIED_BYTES = 8 * 2 ** 20
/** Some exporters write a file for each tensor. Those past this count are only checked for changes. */
const MAX_OPEN_FILES = 32

interface Pin {
  /** Of the file at its path, when it was pinned. */
  readonly stats: BigIntStats
  readonly kept?: { readonly fd: number; readonly stats: BigIntStats }
}

/** Keeps the files that a version first loaded, so that a host which replaces a dead one gives the same answers. */
export class PinnedFiles {
  readonly #pins = new Map<string, Promise<Pin>>()
  readonly #descriptors: number[] = []
  #copiedBytes = 0
  #isClosed = false

  /** Gives a path at which a host finds what `path` held when this was first called for it. Throws if there is none. */
  async locate(path: string): Promise<string> {
    if (!this.#pins.has(path)) this.#pins.set(path, this.#pin(path))
    const { stats, kept } = await this.#pins.get(path)!
    const now = statSync(path, { bigint: true, throwIfNoEntry: false })
    // A write may leave no trace but the ctime. So does a chmod, which is no reason to refuse a file that was not kept.
    if (now && isSame(now, stats) && (!kept || now.ctimeNs === stats.ctimeNs)) return path
    const isKept = kept && !this.#isClosed && isSame(fstatSync(kept.fd, { bigint: true }), kept.stats)
    if (isKept && process.platform === 'linux') return `/proc/${process.pid}/fd/${kept.fd}`
    throw new Error(`${path} has changed since this version was loaded; load the model again`)
  }

  close(): void {
    this.#isClosed = true
    // A copy may still be being written.
    void Promise.allSettled(this.#pins.values()).then(() => this.#descriptors.splice(0).forEach((fd) => closeSync(fd)))
  }

  async #pin(path: string): Promise<Pin> {
    const stats = statSync(path, { bigint: true })
    if (this.#isClosed || this.#descriptors.length === MAX_OPEN_FILES) return { stats }
    const isCopied = this.#copiedBytes + Number(stats.size) <= MAX_COPIED_BYTES
    const fd = isCopied ? createAnonymousFile() : openSync(path, 'r')
    this.#descriptors.push(fd)
    if (isCopied) {
      this.#copiedBytes += Number(stats.size)
      await promisify(writeFile)(fd, await readFile(path))
    }
    return { stats, kept: { fd, stats: fstatSync(fd, { bigint: true }) } }
  }
}

/** A rename or a delete changes a file's ctime, and none of these. */
function isSame(a: BigIntStats, b: BigIntStats): boolean {
  return a.ino === b.ino && a.size === b.size && a.mtimeNs === b.mtimeNs
}
