import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { decoupled } from '../../runtime/test/javascript-stream-support.ts'
import { script } from '../../runtime/test/python-support.ts'
import { addGraph, ensemble, onnx, pipe, repository } from '../../runtime/test/support.ts'
import { ask, connectGrpc } from '../../server/test/grpc-support.ts'
import { outline, startCollector } from './collector.ts'
import { startServer } from './support.ts'

t.test('a server with --debug-tensors', async (t) => {
  const folder = repository(t, {
    add: onnx(addGraph()),
    inner: ensemble(pipe('add', 'add')),
    outer: ensemble(pipe('inner', 'add')),
    caller: script('return call("add", x)'),
    scripted: ensemble(pipe('caller', 'add')),
    count: decoupled(`export function* execute(request) {
      if (x(request) < 0) throw new Error('no good')
      for (let at = 0; at < x(request); at++) yield y(at)
    }`),
  })
  const collector = await startCollector(t)
  const tracing = [
    'mode=opentelemetry',
    `opentelemetry,url=${collector.url}`,
    'opentelemetry,bsp_schedule_delay=1',
    'level=TIMESTAMPS',
    'rate=0',
  ]
  const flags = [
    '--debug-tensors',
    '--allow-client-shm=true',
    '--python',
    PYTHON,
    ...tracing.map((setting) => `--trace-config=${setting}`),
  ]
  const server = await startServer(t, folder, flags)
  const grpcAddress = `127.0.0.1:${(await server.logged(/Started GRPCInferenceService at/)).port}`

  await t.test("serves Triton's Python client", async (t) => {
    const env = { ...process.env, HTTP_ADDRESS: new URL(server.url).host, GRPC_ADDRESS: grpcAddress }
    const path = fileURLToPath(new URL('debug_tensors.py', import.meta.url))
    const { stderr } = await promisify(execFile)(PYTHON, ['-B', path], { env })
    t.match(stderr, /Ran 7 tests.*\s+OK/)
  })

  await t.test("explains a gRPC stream's error", async (t) => {
    const call = (await connectGrpc(t, grpcAddress)).open('ModelStreamInfer')
    call.send(ask('count', -1, { parameters: { explain: { bool_param: true } } }))
    call.stream.end()
    await call.status
    const [{ error_message, infer_response }] = call.messages
    t.match([error_message, JSON.parse(infer_response.parameters.explain.string_param).error], [/no good/, /no good/])
  })

  await t.test("explains a Python script's calls, traced or not", async (t) => {
    const inputs = [{ name: 'X', datatype: 'FP32', shape: [1, 1], data: [1] }]
    const traceparent = `00-${'1'.repeat(32)}-${'2'.repeat(16)}-01`
    const asTree = ({ model, calls }) => ({ name: model, children: calls.map(asTree) })
    for (const headers of [{}, { traceparent }]) {
      const body = JSON.stringify({ id: 'both', inputs, parameters: { explain: true } })
      const response = await fetch(`${server.url}/v2/models/scripted/infer`, { method: 'POST', body, headers })
      t.equal(outline(asTree(JSON.parse((await response.json()).parameters.explain))), 'scripted(add caller(add))')
    }
    t.equal(
      outline(await collector.tree('both')),
      'InferRequest(add(compute queue) caller(add(compute queue) compute queue))',
    )
  })
})
