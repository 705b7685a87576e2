import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { promisify } from 'node:util'
import { inspect } from '@consort/runtime'
import { FRAMEWORKS_PYTHON, PYTHON } from '../../../scripts/python.ts'
import { repository } from './support.ts'

const isAbsent = !existsSync(FRAMEWORKS_PYTHON) && !process.env.CONSORT_REQUIRE_FRAMEWORKS

/** Options for a test that needs PyTorch, TensorFlow or a forest's library. */
export const NEEDS_FRAMEWORKS = { skip: isAbsent && 'run `npm run setup -- --frameworks` first', timeout: 600_000 }

/** Runs a script that is beside the tests, and gives the JSON on the last line that it prints. */
export async function runWithFrameworks(script, ...args) {
  const path = new URL(script, import.meta.url).pathname
  const { stdout } = await promisify(execFile)(FRAMEWORKS_PYTHON, [path, ...args], { maxBuffer: 2 ** 28 })
  return JSON.parse(stdout.trim().split('\n').at(-1))
}

/** Each case is a model, and the severity and the pattern of a finding that `check` must have for it with no framework. */
export async function checkFindings(t, cases) {
  const modelRepository = repository(t, Object.fromEntries(Object.entries(cases).map(([name, [one]]) => [name, one])))
  const { models } = await inspect({ modelRepository, python: PYTHON })
  for (const [name, [, severity, says]] of Object.entries(cases)) {
    const { findings } = models.get(name)
    t.ok(
      findings.some((found) => found.severity === severity && says.test(found.message)),
      name,
      { findings },
    )
  }
}
