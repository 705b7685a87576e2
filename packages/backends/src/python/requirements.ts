// The Python packages that a backend needs of the user's own environment.
import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import type { ConfigDraft } from '@consort/config'
import { LoadProblem } from '../problem.ts'
import type { Interpreter } from './interpreter.ts'

export interface Requirement {
  /** What is imported. */
  readonly module: string
  /** What pip installs. */
  readonly package: string
}

const TIMEOUT_MS = 60_000
/** Nothing is imported, and as for a model, what lies in the current folder does not count. */
const LIST_MISSING =
  'import sys; sys.path[:] = filter(None, sys.path); from importlib.util import find_spec; ' +
  'print(*[name for name in sys.argv[1:] if not find_spec(name)])'

/** None if the interpreter does not work, which starting it will show. */
export async function missingFrom<Wanted extends Requirement>(
  { command, env }: Interpreter,
  wanted: readonly Wanted[],
): Promise<Wanted[]> {
  if (wanted.length === 0) return []
  const args = ['-c', LIST_MISSING, ...wanted.map(({ module }) => module)]
  const asking = promisify(execFile)(command, args, { env, timeout: TIMEOUT_MS, killSignal: 'SIGKILL' })
  const names = (await asking.catch(() => undefined))?.stdout.split(/\s+/) ?? []
  return wanted.filter(({ module }) => names.includes(module))
}

export function installCommand({ command }: Interpreter, missing: readonly Requirement[]): string {
  return `${/\s/.test(command) ? `"${command}"` : command} -m pip install ${missing.map((one) => one.package).join(' ')}`
}

export async function findMissing(
  interpreter: Interpreter,
  wanted: readonly Requirement[],
  draft: ConfigDraft,
): Promise<LoadProblem | undefined> {
  const missing = await missingFrom(interpreter, wanted)
  if (missing.length === 0) return undefined
  const modules = missing.map(({ module }) => `'${module}'`).join(' and ')
  const fix = `run \`${installCommand(interpreter, missing)}\`, or name another environment with --python`
  return new LoadProblem(
    `backend '${draft.backend}' needs ${modules}, which ${interpreter.command} lacks`,
    draft.backendField,
    fix,
  )
}
