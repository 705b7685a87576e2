import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { promisify } from 'node:util'
import { FRAMEWORKS_PYTHON } from '../../../scripts/python.ts'

const isAbsent = !existsSync(FRAMEWORKS_PYTHON) && !process.env.CONSORT_REQUIRE_FRAMEWORKS

/** Options for a test that needs PyTorch, TensorFlow or a forest's library. */
export const NEEDS_FRAMEWORKS = { skip: isAbsent && 'run `npm run setup -- --frameworks` first', timeout: 600_000 }

/** Runs a script that is beside the tests, and gives the JSON on the last line that it prints. */
export async function runWithFrameworks(script, ...args) {
  const path = new URL(script, import.meta.url).pathname
  const { stdout } = await promisify(execFile)(FRAMEWORKS_PYTHON, [path, ...args], { maxBuffer: 2 ** 28 })
  return JSON.parse(stdout.trim().split('\n').at(-1))
}
