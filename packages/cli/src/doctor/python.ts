import { execFile, type ExecFileException } from 'node:child_process'
import { promisify } from 'node:util'
import { findInterpreter, installPython, type Interpreter } from '@consort/backends'
import { messageOf } from '@consort/tensor'
import type { Finding } from './finding.ts'
import { PYTHON, tryModel } from './trials.ts'

const TIMEOUT_MS = 60_000
const VERSION = 'import sys; print(sys.version.split()[0])'
const NUMPY = 'import numpy; print(numpy.__version__)'

/** Python is optional, unless `python` names one. */
export async function examinePython(python: string | undefined): Promise<Finding> {
  const name = 'Python'
  const problem = (detail: string, fix: string): Finding =>
    python === undefined
      ? { name, status: 'warning', detail: `Python models cannot run: ${detail}`, fix }
      : { name, status: 'failed', detail, fix }
  const another = `${installPython()}, or name one with --python`

  const interpreter = await findInterpreter(python).catch(messageOf)
  if (typeof interpreter === 'string')
    return problem(interpreter.replace(/: (fix it, or )?install Python .*/, ''), another)
  const { command } = interpreter
  const version = await evaluate(interpreter, VERSION)
  if (!version.works) return problem(`${command} does not start: ${version.text}`, another)
  const [major = 0, minor = 0] = version.text.split('.').map(Number)
  if (!(major > 3 || (major === 3 && minor >= 9))) {
    return problem(`${command} is version '${version.text}', not 3.9 or later`, another)
  }

  const found = `${version.text} at ${command}`
  const numpy = await evaluate(interpreter, NUMPY)
  if (!numpy.works) {
    const quoted = /\s/.test(command) ? `"${command}"` : command
    const inEnvironment = `\`${quoted} -m venv .venv\`, install NumPy there, and pass --python .venv`
    const fix = `run \`${quoted} -m pip install numpy\`; if pip refuses, run ${inEnvironment}`
    return problem(`${found} cannot import NumPy (${numpy.text})`, fix)
  }
  const failure = await tryModel(PYTHON, python ?? command)
  const detail = `${found} with NumPy ${numpy.text}`
  if (!failure) return { name, status: 'ok', detail: `${detail}; ran a model` }
  return problem(`${detail} did not run a model: ${failure}`, 'name a fresh virtual environment with --python')
}

/** Gives the last line that the code printed, or the last of its complaints. */
async function evaluate({ command, env }: Interpreter, code: string): Promise<{ works: boolean; text: string }> {
  const lastLine = (text = '') => text.trim().split('\n').at(-1)!
  try {
    // As for a model, what lies in the current folder cannot be imported.
    const args = ['-c', `import sys; sys.path[:] = filter(None, sys.path); ${code}`]
    const { stdout } = await promisify(execFile)(command, args, { env, timeout: TIMEOUT_MS, killSignal: 'SIGKILL' })
    return { works: true, text: lastLine(stdout) }
  } catch (error) {
    const { stderr, signal, code } = error as ExecFileException
    return { works: false, text: lastLine(stderr) || `it ended with ${signal ?? `status ${code}`}` }
  }
}
