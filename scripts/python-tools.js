// The Python half of `npm run lint`, `format` and `typecheck`.
import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { VENV_PYTHON } from './setup/python.js'
import { ROOT, run } from './setup/steps.js'

const PACKAGE = 'packages/backends/python'
const MYPY = ['mypy', '--strict', '--cache-dir', '.cache/mypy']
const ADAPTERS = 'packages/backends/src'
const EXPORTER = 'packages/hub/exporter/export_onnx.py'
/** An adapter's folder has no `__init__.py`, and its framework is not in .venv, so what that gives has any type. */
const ADAPTER_OPTIONS = ['--explicit-package-bases', '--ignore-missing-imports']

function adapterFiles() {
  const files = readdirSync(join(ROOT, ADAPTERS), { recursive: true, encoding: 'utf8' })
  return files.filter((file) => file.endsWith('.py')).map((file) => join(ADAPTERS, file))
}

function exampleModels() {
  const files = readdirSync(join(ROOT, 'models'), { recursive: true, encoding: 'utf8' })
  return files.filter((file) => /^[^./]+\/\d+\/model\.py$/.test(file)).map((file) => join('models', file))
}

/** @type {Record<string, () => string[][]>} */
const TASKS = {
  lint: () => [
    ['ruff', 'check'],
    ['ruff', 'format', '--check'],
  ],
  format: () => [['ruff', 'format']],
  typecheck: () => [[...MYPY, '--exclude', '/tests/', PACKAGE]],
  'typecheck:adapters': () => [[...MYPY, ...ADAPTER_OPTIONS, ...adapterFiles(), EXPORTER]],
  // One at a time, since they are all the module `model`.
  'typecheck:examples': () => exampleModels().map((file) => [...MYPY, file]),
}

try {
  const task = TASKS[process.argv[2] ?? '']
  if (!task) throw new Error(`name one of ${Object.keys(TASKS).join(', ')}`)
  if (!existsSync(join(ROOT, VENV_PYTHON))) throw new Error('there is no .venv: run `npm run setup -- --python`')
  if (task !== TASKS.typecheck) process.env.MYPYPATH = PACKAGE
  for (const args of task()) run(join(ROOT, VENV_PYTHON), '-m', ...args)
} catch (error) {
  console.error(error instanceof Error ? error.message : error)
  process.exitCode = 1
}
