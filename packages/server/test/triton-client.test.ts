import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { examples, serveHttp } from './support.ts'

t.test("Triton's Python client works unchanged", async (t) => {
  const { port } = await serveHttp(t, examples(t))
  const script = fileURLToPath(new URL('triton_client.py', import.meta.url))
  const { stderr } = await promisify(execFile)(PYTHON, [script, `127.0.0.1:${port}`])
  t.match(stderr, /Ran [1-9]\d* tests.*\s+OK/)
})
