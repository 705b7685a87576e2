import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { MODELS, openGrpc } from './grpc-support.ts'
import { examples, serveHttp } from './support.ts'

t.test("Triton's Python client works unchanged", async (t) => {
  const { port, runtime } = await serveHttp(t, examples(t, MODELS))
  const grpc = await openGrpc(t, runtime, { compressionLevel: 1 })
  const env = { ...process.env, HTTP_ADDRESS: `127.0.0.1:${port}`, GRPC_ADDRESS: grpc.address }
  for (const name of ['triton_client.py', 'triton_grpc_client.py']) {
    const script = fileURLToPath(new URL(name, import.meta.url))
    const { stderr } = await promisify(execFile)(PYTHON, ['-B', script], { env })
    t.match(stderr, /Ran [1-9]\d* tests.*\s+OK/, name)
  }
})
