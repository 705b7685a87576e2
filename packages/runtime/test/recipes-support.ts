// The manual's recipes for frameworks, run as they are printed.
import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { FRAMEWORKS_PYTHON } from '../../../scripts/python.ts'
import { repository } from './support.ts'

/** Gives the repository that `code` writes, and the value of the array `expression` after it, flattened. */
export async function runRecipe(t, code, expression) {
  const cwd = repository(t)
  const program = `${code}\nimport json, numpy as np\nprint(json.dumps(np.ravel(${expression}).tolist()))`
  const { stdout } = await promisify(execFile)(FRAMEWORKS_PYTHON, ['-c', program], { cwd })
  return { models: join(cwd, 'models'), expected: JSON.parse(stdout.trim().split('\n').at(-1)) }
}
