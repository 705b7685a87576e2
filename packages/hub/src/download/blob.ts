// Downloads one file. The library's `downloadFileToCacheDir` is not used: it cannot resume, checks nothing, lets two
// processes write to one file, and needs a route that mirrors of the hub lack.
import { createHash, randomUUID } from 'node:crypto'
import { createReadStream, createWriteStream } from 'node:fs'
import { appendFile, mkdir, rename, rm, stat, truncate } from 'node:fs/promises'
import { dirname } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { downloadFile } from '@huggingface/hub'
import type { Context } from '../context.ts'
import type { TreeEntry } from './cache.ts'
import { HubRefusal, reasonOf, type HubConnection } from './connection.ts'

export interface HubFile {
  readonly id: string
  readonly commit: string
  readonly name: string
  readonly entry: TreeEntry
}

/** Tries that get no further than an earlier one did. */
const MAX_FAILED_TRIES = 3
const PAUSE_MS = 300

export const checksumOf = (entry: TreeEntry): string => entry.lfs_sha256 ?? entry.blob_id

/** `target` appears only when it has the right checksum. What a cut download leaves is taken up by the next. */
export async function downloadBlob(hub: HubConnection, file: HubFile, target: string, context: Context): Promise<void> {
  const [left, partial] = [`${target}.consort.incomplete`, `${target}.${randomUUID()}.incomplete`]
  await mkdir(dirname(target), { recursive: true })
  // Of two processes, only one can rename what was left, and the other starts from nothing.
  await rename(left, partial).catch(() => appendFile(partial, ''))
  try {
    await complete(hub, file, partial, context)
    await rename(partial, target)
  } catch (error) {
    await (isDiskError(error) || (await stat(partial)).size === 0 ? rm(partial) : rename(partial, left))
    throw error
  }
}

async function complete(hub: HubConnection, file: HubFile, partial: string, context: Context): Promise<void> {
  let furthest = 0
  for (let failures = 0; ;) {
    try {
      await appendRest(hub, file, partial, context)
      if ((await stat(partial)).size < file.entry.size) throw new Error('the answer ended too soon')
      if (await hasChecksum(partial, file.entry, context.signal)) return
      await truncate(partial)
      throw new Error('its checksum is wrong')
    } catch (error) {
      if (context.signal.aborted || error instanceof HubRefusal || isDiskError(error)) throw error
      const { size } = await stat(partial)
      if (size <= furthest && ++failures === MAX_FAILED_TRIES) {
        const text = `${file.name} could not be downloaded (${reasonOf(error)}). Run the command again to continue`
        throw new Error(text, { cause: error })
      }
      furthest = Math.max(furthest, size)
      await sleep(failures * PAUSE_MS, undefined, { signal: context.signal })
    }
  }
}

async function appendRest(hub: HubConnection, file: HubFile, partial: string, context: Context): Promise<void> {
  const { id, commit, name, entry } = file
  let { size: received } = await stat(partial)
  if (received >= entry.size) return

  // The library turns an error of `fetch` into text, and does not notice a server that ignores a range.
  let failure: unknown
  const fetch: typeof hub.fetch = async (url, init) => {
    const response = await hub.fetch(url, init).catch((error: unknown) => Promise.reject((failure = error)))
    if (response.status !== 206) await truncate(partial, (received = 0))
    return response
  }
  const url = `${hub.hubUrl}/${id}/resolve/${commit}/${name.split('/').map(encodeURIComponent).join('/')}`
  // Without this, it would ask for an ETag, which mirrors do not always send.
  const downloadInfo = { url, size: entry.size, etag: checksumOf(entry) }
  const blob = await downloadFile({ repo: { type: 'model', name: id }, path: name, downloadInfo, fetch })

  async function* chunks(): AsyncIterable<Uint8Array> {
    for await (const chunk of blob!.slice(received).stream() as AsyncIterable<Uint8Array>) {
      context.onProgress(name, (received += chunk.length), entry.size)
      yield chunk
      if (received > entry.size) return
    }
  }
  await pipeline(chunks, createWriteStream(partial, { flags: 'a' })).catch((error: unknown) => {
    throw failure ?? error
  })
}

/** A large file has the SHA-256 of its content, and any other has git's id of it. */
async function hasChecksum(path: string, entry: TreeEntry, signal: AbortSignal): Promise<boolean> {
  const hash = createHash(checksumOf(entry).length === 40 ? 'sha1' : 'sha256')
  if (!entry.lfs_sha256) hash.update(`blob ${entry.size}\0`)
  for await (const chunk of createReadStream(path, { signal, highWaterMark: 2 ** 20 })) hash.update(chunk as Buffer)
  return hash.digest('hex') === checksumOf(entry)
}

function isDiskError(error: unknown): boolean {
  return ['ENOSPC', 'EDQUOT', 'EFBIG', 'EIO'].includes((error as NodeJS.ErrnoException | undefined)?.code ?? '')
}
