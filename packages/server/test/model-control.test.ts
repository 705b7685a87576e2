import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { startHttp } from '@consort/server'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { addGraph, ensemble, onnx, pipe, recordingLog, serve } from '../../runtime/test/support.ts'
import { openGrpc } from './grpc-support.ts'
import { BUDGET_BYTES, FRONT_OPTIONS } from './support.ts'

const models = { add: onnx(addGraph(1)), twice: ensemble(pipe('add', 'add')) }
const { runtime, modelRepository } = await serve(t, models, { modelControlMode: 'explicit' })
const front = await startHttp(runtime, { ...FRONT_OPTIONS, maxInputBytes: BUDGET_BYTES, log: recordingLog() })
t.teardown(() => (front.destroy(), front.close()))
const http = `127.0.0.1:${front.addresses[0].port}`

t.test("Triton's clients load, list and unload", async (t) => {
  const grpc = await openGrpc(t, runtime)
  const script = fileURLToPath(new URL('model_control.py', import.meta.url))
  const { stdout } = await promisify(execFile)(PYTHON, ['-B', script, http, grpc.address, modelRepository])
  t.equal(stdout, 'tritonclient.http\ntritonclient.grpc\n')
})

t.test('bad calls name what is wrong', async (t) => {
  for (const [path, body, error] of [
    ['index', '{"ready": 1}', /'ready' must be a boolean/],
    ['index', '[', /failed to parse/],
    ['models/add/load', '{"parameters": {"config": {}}}', /'config' must be a string/],
    ['models/add/load', '{"parameters": {"config": "{"}}', /'config' is not a model config/],
    ['models/add/load', '{"parameters": {"config": "{}", "file:1/a": "?"}}', /base64/],
    ['models/add/load', '{"parameters": {"version": 1}}', /unrecognized load parameter 'version'/],
    ['models/..%2Fadd/load', '', /cannot be the name/],
    ['models/add/unload', '{"parameters": {"unload_dependents": "yes"}}', /must be a boolean/],
  ]) {
    const response = await fetch(`http://${http}/v2/repository/${path}`, { method: 'POST', body })
    t.match([response.status, await response.json()], [400, { error }])
  }
})
