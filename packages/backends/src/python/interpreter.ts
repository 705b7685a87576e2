import { access, constants, readlink, stat } from 'node:fs/promises'
import { basename, delimiter, join, resolve } from 'node:path'
import { messageOf } from '@consort/tensor'

export interface Interpreter {
  readonly command: string
  readonly env: NodeJS.ProcessEnv
}

const INSTALL_PYTHON: Partial<Record<NodeJS.Platform, string>> = {
  darwin: '`brew install python`',
  linux: '`sudo apt install python3 python3-numpy` (or `sudo dnf install python3 python3-numpy`)',
}

/** No other name is looked up on PATH. `env` is a usual name for an environment, and that command prints every secret. */
const PYTHON_COMMAND = /^py|python/i

export function installPython(): string {
  return `install Python with ${INSTALL_PYTHON[process.platform] ?? "the system's package manager"}`
}

/** `python` is a command on PATH, the path of an interpreter, or an environment's folder. */
export async function findInterpreter(python: string | undefined): Promise<Interpreter> {
  const names = python === undefined ? ['python3', 'python'] : [python]
  const isBare = basename(names[0]!) === names[0] && PYTHON_COMMAND.test(names[0])
  const folders = isBare ? (process.env.PATH ?? '').split(delimiter).filter(Boolean) : ['.']
  const paths = names.flatMap((name) => folders.map((folder) => resolve(folder, name)))
  const ownEnvironment = python && (await activate(resolve(python)).catch(() => undefined))
  if (ownEnvironment) return ownEnvironment
  const command = await firstExecutable(paths)
  if (command) return { command, env: { ...process.env } }

  const install = installPython()
  if (python === undefined) throw new Error(`there is no ${names[0]} on PATH: ${install}, or name one with --python`)
  const wanted = "--python must name an interpreter or a virtual environment's folder"
  if (!(await isFolder(python))) {
    throw new Error(`${wanted}, but '${python}' is ${isBare ? 'not on PATH' : 'no executable'}: fix it, or ${install}`)
  }
  return activate(resolve(python)).catch((error: unknown) => {
    throw new Error(`${wanted}, but ${python} ${messageOf(error)}`)
  })
}

/** Does what an environment's `activate` script would. An error's message continues a sentence about the folder. */
export async function activate(folder: string): Promise<Interpreter> {
  const candidates = ['bin/python3', 'bin/python'].map((path) => join(folder, path))
  const command = await firstExecutable(candidates)
  if (!command) throw new Error(await explainMissing(candidates))

  const env: NodeJS.ProcessEnv = { ...process.env, PATH: prepend(join(folder, 'bin'), process.env.PATH) }
  // These belong to whatever environment the server was started in.
  delete env.PYTHONHOME
  delete env.VIRTUAL_ENV
  delete env.CONDA_PREFIX
  if (!(await isFolder(join(folder, 'conda-meta')))) return { command, env: { ...env, VIRTUAL_ENV: folder } }
  const LD_LIBRARY_PATH = prepend(join(folder, 'lib'), env.LD_LIBRARY_PATH)
  return { command, env: { ...env, CONDA_PREFIX: folder, LD_LIBRARY_PATH } }
}

/** A virtual environment only links to its interpreter, which the machine that it was copied to may lack. */
async function explainMissing(candidates: readonly string[]): Promise<string> {
  const links = await Promise.all(candidates.map((path) => readlink(path).catch(() => undefined)))
  const target = links.find((link) => link?.includes('/'))
  if (!target) return 'holds no bin/python'
  return `links to ${target}, which is missing: install that Python, or make the environment again on this machine`
}

async function firstExecutable(paths: readonly string[]): Promise<string | undefined> {
  for (const path of paths) {
    try {
      await access(path, constants.X_OK)
      if (!(await isFolder(path))) return path
    } catch {
      continue
    }
  }
  return undefined
}

async function isFolder(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isDirectory() ?? false
}

function prepend(folder: string, list: string | undefined): string {
  return list ? folder + delimiter + list : folder
}
