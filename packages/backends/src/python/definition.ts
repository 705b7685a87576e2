import { existsSync } from 'node:fs'
import { relative } from 'node:path'
import type { Inspection, ModelSource } from '../definition.ts'
import { parameterProblem } from '../problem.ts'
import { readCode, SCRIPT } from '../scripts.ts'
import { environmentPath } from './environment.ts'
import { wantsGpuTensors } from './gpu-tensors.ts'
import { PythonLoader, type PythonBackend } from './loader.ts'

/** A class with no bases, which can only have the methods that its file shows. */
const PLAIN_CLASS = /^class\s+TritonPythonModel\s*(\(\s*(object)?\s*\))?\s*:/m

export const PYTHON: PythonBackend = {
  ...SCRIPT,
  name: 'python',
  files: ['model.py'],
  isInTriton: true,
  amends: { prefix: 'after auto_complete_config, ' },

  check(message, report) {
    SCRIPT.check(message, report)
    wantsGpuTensors(message, report)
  },

  reach({ parameters: { EXECUTION_ENV_PATH: setting } }, stored) {
    if (!setting || setting === stored?.parameters.EXECUTION_ENV_PATH) return undefined
    return 'sets EXECUTION_ENV_PATH, which names a program to run'
  },

  inspect: (model) => inspectScript(model, model.path),
  createLoader: (context) => new PythonLoader(context),
}

export async function inspectScript(model: ModelSource, script: string): Promise<Inspection> {
  const code = await readCode(script)
  const mayAmend = model.incomplete && (/\bauto_complete_config\b/.test(code) || !PLAIN_CLASS.test(code))
  return {
    problems: missingEnvironment(model),
    doubt: mayAmend ? 'its code may complete its config, in auto_complete_config' : undefined,
    // One that overlaps its executions mostly waits, and a batch would wait for its slowest request.
    runsBatches: !('max_concurrent_executions' in model.draft.parameters),
  }
}

/** An environment outside the model's folder belongs to the machine that will serve it, which may be another. */
export function missingEnvironment({ draft, directory }: ModelSource): Error[] {
  const setting = draft.parameters.EXECUTION_ENV_PATH
  const path = setting && environmentPath(setting, directory)
  if (!path || relative(directory, path).startsWith('..') || existsSync(path)) return []
  return [parameterProblem('EXECUTION_ENV_PATH', `cannot be used: ${path} does not exist`)]
}
