// What an install leaves behind. One folder holds every library, or a link to the machine's own copy, so that the GPU
// hosts' library path gains nothing else: a system folder on that path could bring in the wrong cuDNN.
import { existsSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { HOST_FOLDER } from '@consort/workers'
import { CORE_LIBRARY } from './wheels.ts'

/** Written last, so that an interrupted install does not count. It lists the folders that the links lead to. */
export const RECORD_FILE = 'installed.json'

/** An install deletes what else is in this folder, so it is never the very one that the user names. */
export function libraryFolder(): string {
  return resolve(process.env.CONSORT_CUDA_DIR || fileURLToPath(new URL('../../cuda', HOST_FOLDER)), 'consort-libraries')
}

/** The core library that a GPU host loads, and the variables that it must be started with. Undefined if not installed. */
export function cudaRuntime(): { library: string; env: Record<string, string> } | undefined {
  const folder = libraryFolder()
  const library = join(folder, CORE_LIBRARY)
  if (!existsSync(join(folder, RECORD_FILE)) || !existsSync(library)) return undefined
  return { library, env: { LD_LIBRARY_PATH: [folder, process.env.LD_LIBRARY_PATH].filter(Boolean).join(':') } }
}
