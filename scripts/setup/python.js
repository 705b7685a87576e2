// The virtual environment, .venv, that runs the examples' Python models and the tests' Python tools.
import { spawnSync } from 'node:child_process'
import { existsSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT, step } from './steps.js'

const PYTHON_NAMES = ['python3', 'python']
export const VENV_PYTHON = '.venv/bin/python'
const FRAMEWORKS = '.cache/frameworks'

const INSTALL_PYTHON = process.platform === 'darwin' ? 'brew install python' : 'sudo apt install python3 python3-venv'

/** Set-up tries again at each start, so with no network it must give up soon. */
const IMPATIENT = ['--retries=0', '--timeout=5']

/** Throws an Error that says what is missing and how to get it. */
export function preparePythonForExamples() {
  step("Making Python's environment", [], [VENV_PYTHON], () => {
    const fix = `Install it with \`${INSTALL_PYTHON}\``
    const python = PYTHON_NAMES.find((name) => !failureOf(name, '-c', 'import sys; assert sys.version_info >= (3, 9)'))
    if (!python) throw new Error(`there is no ${PYTHON_NAMES[0]} of version 3.9 or later on PATH. ${fix}`)
    if (failureOf(python, '-c', 'import ensurepip, venv')) {
      throw new Error(`${python} lacks its venv module. ${fix}`)
    }
    // venv leaves a dead link to a removed interpreter as it is.
    const flags = existsSync(join(ROOT, VENV_PYTHON)) ? [] : ['--clear']
    const failure = failureOf(python, '-m', 'venv', ...flags, '.venv')
    if (failure) throw new Error(`.venv could not be made (${failure}). Remove it`)
  })
  install('examples', 'scripts/requirements.txt', IMPATIENT)
}

export function preparePythonForTests() {
  install('tests', 'scripts/requirements-test.txt', [])
}

/** PyPI's PyTorch brings gigabytes of CUDA, and conda-forge has a build for the CPU alone. It has llama.cpp's server too. */
export function prepareFrameworks() {
  step(
    "Making the frameworks' environment",
    [],
    [`${FRAMEWORKS}/bin/torchrun`, `${FRAMEWORKS}/bin/llama-server`],
    () => {
      const where = ['--prefix', join(ROOT, FRAMEWORKS), '--channel', 'conda-forge']
      const failure = failureOf(
        'micromamba',
        'create',
        '--yes',
        '--quiet',
        ...where,
        'python=3.11',
        'pip',
        'pytorch=*=cpu*',
        'llama.cpp=*=cpu*',
      )
      if (failure)
        throw new Error(
          `micromamba could not install PyTorch (${failure}). Install it, or set CONSORT_FRAMEWORKS_PYTHON`,
        )
    },
  )
  install('frameworks', 'scripts/requirements-frameworks.txt', [], FRAMEWORKS)
}

/**
 * @param {string} purpose
 * @param {string} requirements
 * @param {string[]} flags
 */
function install(purpose, requirements, flags, environment = '.venv') {
  // It lies inside the environment, so that a new one is filled again.
  const marker = `${environment}/.ready-for-${purpose}`
  step(`Installing Python packages for the ${purpose}`, [requirements], [marker], () => {
    rmSync(join(ROOT, marker), { force: true })
    const pip = ['-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', '--no-input', ...flags]
    const failure = failureOf(join(ROOT, environment, 'bin/python'), ...pip, '--requirement', requirements)
    if (failure) {
      throw new Error(`pip could not install ${requirements} (${failure}). Go online or set PIP_INDEX_URL to a mirror`)
    }
    writeFileSync(join(ROOT, marker), '')
  })
}

/**
 * Runs a command quietly. If it fails, this gives the last line of its complaints.
 * @param {string} command
 * @param {string[]} args
 */
function failureOf(command, ...args) {
  const { error, status, stderr } = spawnSync(command, args, { cwd: ROOT, encoding: 'utf8' })
  if (status === 0) return undefined
  return error?.message ?? (stderr.trim().split('\n').at(-1) || `status ${status}`)
}
