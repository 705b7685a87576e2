// Where `consort install-llama` puts node-llama-cpp, which is too large to be a dependency.
import { existsSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { HOST_FOLDER } from '@consort/workers'

/** Exact, since `library.ts` describes this version's addon. Up to 3.21.1, a reused slot gave other requests' words. */
export const LLAMA_VERSION = '3.22.3'
export const FOLDER_PREFIX = 'node-llama-cpp-'
export const LLAMA_FIX = 'run `consort install-llama`'

export interface LlamaEngine {
  readonly folder: string
  /** The path of node-llama-cpp's entry point. */
  readonly entry: string
  readonly hasCuda: boolean
}

/** An install is renamed to this when it is complete. */
export function engineFolder(): string {
  const parent = process.env.CONSORT_LLAMA_DIR || fileURLToPath(new URL('../../llama', HOST_FOLDER))
  return resolve(parent, FOLDER_PREFIX + LLAMA_VERSION)
}

/** Undefined if it is not installed. */
export function findLlamaEngine(folder = engineFolder()): LlamaEngine | undefined {
  const entry = join(folder, 'node_modules/node-llama-cpp/dist/index.js')
  const hasCuda = existsSync(join(folder, 'node_modules/@node-llama-cpp/linux-x64-cuda'))
  return existsSync(entry) ? { folder, entry, hasCuda } : undefined
}
