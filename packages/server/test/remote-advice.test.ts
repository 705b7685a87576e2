import { inspect } from '@consort/runtime'
import t from 'tap'
import { addGraph, ensemble, onnx, pipe, repository, row, serve, values } from '../../runtime/test/support.ts'
import { serveHttp } from './support.ts'

t.test('the config in the error for a TensorRT plan reaches the model of that name on another server', async (t) => {
  const { port } = await serveHttp(t, { engine: onnx(addGraph()) })
  for (const plan of [{ config: 'platform: "tensorrt_plan"' }, {}]) {
    const modelRepository = repository(t, { engine: { ...plan, files: { '1/model.plan': '' } } })
    const [{ message }] = (await inspect({ modelRepository })).models.get('engine').findings
    const config = /`(.+)`$/.exec(message)[1].replace('triton:8000', `127.0.0.1:${port}`)
    const { infer } = await serve(t, { engine: { config }, e: ensemble(pipe('engine', 'engine')) })
    t.same(values(await infer('e', { X: row(1) })), [3])
  }
})
