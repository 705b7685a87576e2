import { availableParallelism } from 'node:os'
import { fileURLToPath } from 'node:url'
import type { Program } from '../coordinator/contracts.ts'
import { HOST_FOLDER } from './folder.ts'

/** A Node host, with `env` on top of the server's own. */
export function hostProgram(logFields: object, env: NodeJS.ProcessEnv = {}): Program {
  return {
    command: process.execPath,
    args: [fileURLToPath(new URL('main.js', HOST_FOLDER))],
    // Loads, tokenizers and image decoders all work on libuv's threads, of which there are otherwise four.
    env: { UV_THREADPOOL_SIZE: String(8 + Math.min(availableParallelism(), 56)), ...process.env, ...env },
    isNodeHost: true,
    logFields,
  }
}

/** The URL of the bundle that the build makes of a backend's `host.ts`. */
export function hostModule(folder: string): string {
  return new URL(`${folder}.js`, HOST_FOLDER).href
}
