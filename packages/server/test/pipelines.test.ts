import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { addGraph, ensemble, onnx, step, tensor } from '../../runtime/test/support.ts'
import { MODELS, openGrpc } from './grpc-support.ts'
import { serveHttp } from './support.ts'

const list = (name) => tensor(name, 'FP32', [-1, 1])
const wide = (name) => tensor(name, 'FP32', [-1])

t.test("Triton's Python client uses ensembles with Consort's own fields", async (t) => {
  const { port, runtime } = await serveHttp(t, {
    ...MODELS,
    padded: onnx(addGraph(1, [-1, -1]), {
      inputs: [wide('X')],
      outputs: [wide('Y')],
      extra: 'dynamic_batching { max_queue_delay_microseconds: 7 pad { input: "X" } trim { output: "Y" like: "X" } }',
    }),
    chosen: ensemble([step('add', 'X', 'Y', { forEach: ['X'], when: 'FLAG', otherwise: { Y: 'X' } })], {
      maxBatchSize: 100,
      inputs: [list('X'), tensor('FLAG', 'BOOL')],
      outputs: [list('Y')],
    }),
    counted: ensemble([step('count', 'X', 'Y'), step('add', 'X', 'ONCE')], { outputs: [wide('Y'), tensor('ONCE')] }),
  })
  const grpc = await openGrpc(t, runtime)
  const env = { ...process.env, HTTP_ADDRESS: `127.0.0.1:${port}`, GRPC_ADDRESS: grpc.address }
  const script = fileURLToPath(new URL('pipelines.py', import.meta.url))
  const { stderr } = await promisify(execFile)(PYTHON, ['-B', script], { env })
  t.match(stderr, /Ran [1-9]\d* tests.*\s+OK/)
})
