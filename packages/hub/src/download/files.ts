// The files of a model on the hub, each downloaded when it is first needed.
import { existsSync } from 'node:fs'
import { listFiles, modelInfo } from '@huggingface/hub'
import type { Context } from '../context.ts'
import { isOffline } from '../environment.ts'
import { listFolder, ModelFiles } from '../files.ts'
import type { HubSource } from '../source.ts'
import { checksumOf, downloadBlob } from './blob.ts'
import { COMMIT, HubCache, type Tree, type TreeEntry } from './cache.ts'
import { HubConnection, HubRefusal, reasonOf } from './connection.ts'

export interface Snapshot {
  readonly commit: string
  readonly files: ModelFiles
}

/** A smaller file arrives too soon to be worth a line. */
const ANNOUNCED_BYTES = 5e6

/** As in Python, the cache stands in for a hub that cannot be reached. */
export async function hubFiles(source: HubSource, context: Context): Promise<Snapshot> {
  const { id, revision } = source
  const cache = new HubCache(id)
  if (isOffline()) return cachedFiles(cache, revision, 'HF_HUB_OFFLINE is set')
  const hub = new HubConnection(context.signal)
  let commit: string, tree: Tree
  try {
    ;({ commit, tree } = await list(hub, source))
  } catch (error) {
    if (error instanceof HubRefusal || context.signal.aborted) throw error
    const reason = `${hub.hubUrl} cannot be reached (${reasonOf(error)})`
    const snapshot = await cachedFiles(cache, revision, reason)
    context.onStep(`${reason}, so the files in the cache are used`)
    return snapshot
  }

  async function fetch(name: string): Promise<string> {
    const [path, entry] = [cache.snapshot(commit, name), tree[name]!]
    if (existsSync(path)) return path
    const checksum = checksumOf(entry)
    // The hub hides a gated model's checksums from those who may not read it.
    if (!COMMIT.test(checksum)) throw new Error(`the hub gives no checksum for ${name}. If it is gated, set HF_TOKEN`)
    if (!existsSync(cache.blob(checksum))) {
      if (entry.size >= ANNOUNCED_BYTES) context.onStep(`downloading ${name} (${Math.round(entry.size / 1e6)} MB)`)
      await downloadBlob(hub, { id, commit, name, entry }, cache.blob(checksum), context)
    }
    await cache.writeTree(commit, tree)
    await cache.link(commit, name, checksum)
    await cache.writeCommit(revision, commit)
    return path
  }
  // The files may all be here already, under another name for this commit.
  const isCached = existsSync(cache.snapshot(commit))
  if (isCached && (await cache.readCommit(revision)) !== commit) await cache.writeCommit(revision, commit)
  return { commit, files: new ModelFiles(Object.keys(tree), fetch) }
}

async function list({ hubUrl, fetch }: HubConnection, { id, revision }: HubSource) {
  const { sha: commit } = await modelInfo({ name: id, revision, additionalFields: ['sha'], hubUrl, fetch })
  if (!COMMIT.test(commit)) throw new Error('its answer names no commit')
  const entries = new Map<string, TreeEntry>()
  const repo = { type: 'model', name: id } as const
  for await (const file of listFiles({ repo, revision: commit, recursive: true, hubUrl, fetch })) {
    const { type, path, size, oid = '', lfs, xetHash } = file
    if (type !== 'file') continue
    entries.set(path, { size, blob_id: oid, lfs_sha256: lfs?.oid, lfs_size: lfs?.size, xet_hash: xetHash })
  }
  return { commit, tree: Object.fromEntries(entries) }
}

/** A file that the model has and the cache lacks is an error, since a model without it may give other answers. */
async function cachedFiles(cache: HubCache, revision: string, reason: string): Promise<Snapshot> {
  const commit = await cache.readCommit(revision)
  if (!commit) throw new Error(`it is not in Hugging Face's cache, and ${reason}`)
  const tree = await cache.readTree(commit)
  const cached = listFolder(cache.snapshot(commit))
  // An ONNX file can be done without, since the weights can be exported.
  const names = tree ? Object.keys(tree).filter((name) => !name.endsWith('.onnx') || cached.includes(name)) : cached

  async function find(name: string): Promise<string> {
    if (!cached.includes(name)) throw new Error(`its ${name} is not in Hugging Face's cache, and ${reason}`)
    return cache.snapshot(commit!, name)
  }
  return { commit, files: new ModelFiles(names, find, (name) => !tree && !cache.isKnownMissing(commit, name)) }
}
