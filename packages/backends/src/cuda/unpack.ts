// From a wheel's bytes to its libraries on the disk. A file gets its name only when it is whole and has the pinned hash.
import { createHash, randomUUID } from 'node:crypto'
import { createReadStream, createWriteStream } from 'node:fs'
import { lstat, rename, rm } from 'node:fs/promises'
import { basename, join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import yauzl from 'yauzl'
import type { Wheel } from './wheels.ts'

/** A zip file's directory is at its end, so the wheel goes to the disk first. */
export async function unpack(wheel: Wheel, bytes: AsyncIterable<Uint8Array>, folder: string): Promise<void> {
  const archive = join(folder, wheel.file)
  await save(bytes, archive, wheel.sha256)
  try {
    const zip = await yauzl.openPromise(archive)
    for await (const entry of zip.eachEntry()) {
      const name = basename(entry.fileName)
      const sha256 = wheel.libraries[name]
      if (sha256) await save(await zip.openReadStreamPromise(entry), join(folder, name), sha256)
    }
  } finally {
    await rm(archive, { force: true })
  }
}

/** Whether the folder holds the wheel's own libraries, unchanged. */
export async function isUnpacked(wheel: Wheel, folder: string): Promise<boolean> {
  for (const [name, sha256] of Object.entries(wheel.libraries)) {
    const [path, hash] = [join(folder, name), createHash('sha256')]
    if (!(await lstat(path).catch(() => undefined))?.isFile()) return false
    await pipeline(createReadStream(path), hash)
    if (hash.digest('hex') !== sha256) return false
  }
  return true
}

/** A server that has the old file mapped keeps it, since nothing is written in place. */
export async function replace(path: string, create: (partial: string) => Promise<void>): Promise<void> {
  const partial = `${path}.${randomUUID()}.partial`
  try {
    await create(partial)
    await rename(partial, path)
  } finally {
    await rm(partial, { force: true })
  }
}

function save(bytes: AsyncIterable<Uint8Array>, path: string, sha256: string): Promise<void> {
  async function* checked(): AsyncIterable<Uint8Array> {
    const hash = createHash('sha256')
    for await (const chunk of bytes) {
      hash.update(chunk)
      yield chunk
    }
    const actual = hash.digest('hex')
    if (actual !== sha256) throw new Error(`${basename(path)} has the SHA-256 ${actual}, not the pinned ${sha256}`)
  }
  return replace(path, (partial) => pipeline(checked, createWriteStream(partial, { flush: true })))
}
