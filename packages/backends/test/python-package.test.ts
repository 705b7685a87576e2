import { spawnSync } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'

t.test("the Python package's own tests", async (t) => {
  const cwd = fileURLToPath(new URL('../python', import.meta.url))
  const run = spawnSync(PYTHON, ['-m', 'pytest', '-q', '-p', 'no:cacheprovider'], { cwd, encoding: 'utf8' })
  t.equal(run.status, 0, 'pytest passes', { output: run.error?.message ?? run.stdout + run.stderr })
})
