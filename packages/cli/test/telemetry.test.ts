import { readdirSync } from 'node:fs'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { script } from '../../runtime/test/python-support.ts'
import { addGraph, onnx, repository } from '../../runtime/test/support.ts'
import { startServer } from './support.ts'

t.test("ONNX Runtime's telemetry is off, in the server and in Python", async (t) => {
  const home = t.testdir()
  const py = script('return self.session.run(None, {"X": x})[0]', {
    setup: 'import onnxruntime\n| self.session = onnxruntime.InferenceSession(pb.get_model_dir() + "/add.onnx")',
  })
  py.files['1/add.onnx'] = addGraph()
  // Nothing else is passed on, since ONNX Runtime turns its telemetry off by itself where it sees signs of CI.
  const env = { PATH: process.env.PATH, HOME: home }
  const server = await startServer(t, repository(t, { add: onnx(addGraph()), py }), ['--python', PYTHON], { env })
  t.same([await server.infer('add', 1), await server.infer('py', 1)], [2, 2])
  server.child.kill()
  await server.status
  t.same(readdirSync(home), [], 'no device id is written')
})
