// `npm start`: the command, on the examples and with set-up's Python. It runs in this process, so signals reach it.
import { existsSync } from 'node:fs'
import { VENV_PYTHON } from './setup/python.js'

/** Set-up makes this only while some examples are missing. It links to the other folders of models/. */
const AVAILABLE = '.cache/available-models'
/** And this once the large examples are ready. */
const LARGE_MARK = '.cache/large-examples'

const flags = [
  `--model-repository=${existsSync(AVAILABLE) ? AVAILABLE : 'models'}`,
  ...(existsSync(LARGE_MARK) ? ['--model-repository=models/.large'] : []),
  ...(existsSync(VENV_PYTHON) ? [`--python=${VENV_PYTHON}`] : []),
  '--exit-on-error=false',
  '--strict-readiness=false',
  // The examples hold nothing private, and the console's waterfall needs the first.
  '--debug-tensors',
  '--debug-errors',
]
// The user's own flags come last, and so win.
process.argv.splice(2, 0, 'serve', ...flags)
await import(new URL('../dist/lib/cli.js', import.meta.url).href)
