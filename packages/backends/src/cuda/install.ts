import { mkdir, readdir, readFile, rm, symlink, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { messageOf } from '@consort/tensor'
import { counterparts, findExisting, inspectPython } from './existing.ts'
import { PackageIndex } from './package-index.ts'
import { pipSetting } from './pip-config.ts'
import { libraryFolder, RECORD_FILE } from './runtime.ts'
import { isUnpacked, replace, unpack } from './unpack.ts'
import { projectOf, WHEELS, type Wheel } from './wheels.ts'

export interface InstallOptions {
  readonly indexUrl?: string
  /** As for `serve`. */
  readonly python?: string
  /** Uses no library of the machine's or of Python's. */
  readonly downloadAll?: boolean
}

export interface InstallListener {
  onProgress(project: string, receivedBytes: number, totalBytes: number): void
  /** `outcome` is a few words on where the project's libraries came from. */
  onDone(project: string, outcome: string): void
}

/** Installs what is lacking or damaged, and gives the folder. */
export async function install(options: InstallOptions, listener: InstallListener, wheels = WHEELS): Promise<string> {
  const platform = `${process.platform}/${process.arch}`
  if (platform !== 'linux/x64') throw new Error(`CUDA can be installed on linux/x64 only, not on ${platform}`)
  const folder = libraryFolder()
  const record = join(folder, RECORD_FILE)
  await mkdir(folder, { recursive: true }).catch((error: unknown) => {
    throw new Error(`${messageOf(error)}: name a folder that can be written with CONSORT_CUDA_DIR`)
  })
  const python = await inspectPython(options.python)
  const recorded = await recordedFolders(record)
  const preferred = options.python ? [...python.folders, ...recorded] : [...recorded, ...python.folders]
  const indexUrl = options.indexUrl ?? pipSetting('index-url', python.prefix) ?? 'https://pypi.org/simple'
  const index = new PackageIndex(indexUrl, pipSetting('proxy', python.prefix))

  const kept = new Set([RECORD_FILE])
  const folders = new Set<string>()
  try {
    for (const wheel of wheels) {
      const isWhole = await isUnpacked(wheel, folder)
      const existing = isWhole || options.downloadAll ? undefined : await findExisting(wheel, preferred)
      const names = existing ? counterparts(existing, wheel) : Object.keys(wheel.libraries)
      const isUnchanged = existing ? recorded.includes(existing) : isWhole
      if (!isUnchanged) await rm(record, { force: true })
      if (existing) {
        for (const name of names) await replace(join(folder, name), (link) => symlink(join(existing, name), link))
        folders.add(existing)
      } else if (!isWhole) {
        await unpack(wheel, counted(index.download(wheel), wheel, listener), folder)
      }
      for (const name of names) kept.add(name)
      const fetched = `fetched ${Math.ceil(wheel.sizeBytes / 1e6)} MB`
      listener.onDone(projectOf(wheel), existing ? `found in ${existing}` : isWhole ? 'already installed' : fetched)
    }
  } finally {
    await index.close()
  }

  // What is left belongs to another version, or to an install that was killed.
  for (const name of await readdir(folder)) if (!kept.has(name)) await rm(join(folder, name), { recursive: true })
  await replace(record, (partial) => writeFile(partial, JSON.stringify({ folders: [...folders] }), { flush: true }))
  return folder
}

async function recordedFolders(record: string): Promise<string[]> {
  try {
    return [...(JSON.parse(await readFile(record, 'utf8')) as { folders: string[] }).folders]
  } catch {
    return []
  }
}

/** The pinned size also bounds what a wrong answer can put on the disk. */
async function* counted(bytes: AsyncIterable<Uint8Array>, wheel: Wheel, listener: InstallListener) {
  let receivedBytes = 0
  for await (const chunk of bytes) {
    receivedBytes += chunk.length
    if (receivedBytes > wheel.sizeBytes) throw new Error(`${wheel.file} has more than its ${wheel.sizeBytes} bytes`)
    listener.onProgress(projectOf(wheel), receivedBytes, wheel.sizeBytes)
    yield chunk
  }
}
