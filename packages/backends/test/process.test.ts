import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { PythonProcess } from '../dist/python/process.js'

const LAST_WORDS = `import os
os.write(3, b'["skipped",1]\\n')
os.close(3)
open(__file__ + ".closed", "w").close()`

t.test('what a process said last is heard, even if a write to it fails first', async (t) => {
  const script = join(t.testdir({ 'script.py': LAST_WORDS }), 'script.py')
  const heard = []
  const listener = { onMessage: (message) => heard.push(message), onOutput() {}, onExit: (cause) => heard.push(cause) }
  const python = new PythonProcess({ command: PYTHON, env: process.env }, script, 'ignore', listener)
  // The event loop must not turn before the write.
  execFileSync('sh', ['-c', 'until [ -e "$0.closed" ]; do sleep 0.01; done', script], { timeout: 60_000 })
  python.queue(['echo'])
  python.flush()
  await python.exited
  t.same(heard, [['skipped', 1], 'it exited with code 0'])
})
