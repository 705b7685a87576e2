import { spawnSync } from 'node:child_process'
import { chmodSync, cpSync } from 'node:fs'
import { dirname, join } from 'node:path'
import t from 'tap'
import { PYTHON } from '../python.ts'
import { fromRoot } from './support.ts'

/** Runs the Python part of set-up in a checkout that holds only that, and gives its complaint. */
function setUpPython(root, env) {
  for (const path of ['scripts/setup', 'scripts/requirements.txt', 'package.json']) {
    cpSync(fromRoot(path), join(root, path), { recursive: true })
  }
  const script = `import { preparePythonForExamples } from './scripts/setup/python.js'
    try { preparePythonForExamples() } catch (error) { console.log(error.message) }`
  return spawnSync(process.execPath, ['--input-type=module', '-e', script], { cwd: root, env, encoding: 'utf8' }).stdout
}

t.test('without Python', async (t) => {
  const root = t.testdir()
  t.match(setUpPython(root, { PATH: root }), /no python3 .* Install it with `.+`/)
})

t.test('without the venv module', async (t) => {
  const root = t.testdir({ 'ensurepip.py': 'raise ImportError', python3: `#!/bin/sh\nexec "${PYTHON}" "$@"` })
  chmodSync(join(root, 'python3'), 0o755)
  t.match(setUpPython(root, { PATH: root }), /lacks its venv module. Install it with `.+`/)
})

t.test('without a package index', async (t) => {
  const env = { PATH: dirname(PYTHON), PIP_NO_INDEX: '1', PIP_CONFIG_FILE: '/dev/null' }
  t.match(setUpPython(t.testdir(), env), /pip could not install .*numpy.*PIP_INDEX_URL/)
})
