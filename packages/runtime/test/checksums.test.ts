import { createHash } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { inspect } from '@consort/runtime'
import t from 'tap'
import { addGraph, ensemble, onnx, pipe, repository, row, serve, values } from './support.ts'

const md5 = (bytes) => createHash('md5').update(bytes).digest('hex')
const agent = (key, value, name = 'checksum') => ({
  extra: `model_repository_agents { agents { name: "${name}" parameters { key: "${key}" value: "${value}" } } }`,
})
const GOOD = md5(addGraph())

t.test('a model loads only with the files that its config has checksums for', async (t) => {
  const models = { m: onnx(addGraph(), agent('md5:1/model.onnx', GOOD.toUpperCase())) }
  const options = { modelControlMode: 'explicit', loadModels: ['m'] }
  const { runtime, infer, log, modelRepository } = await serve(t, models, options)
  writeFileSync(join(modelRepository, 'm/1/model.onnx'), addGraph(5))
  await t.rejects(runtime.control.load('m'), { message: `the config says ${GOOD}, and it is ${md5(addGraph(5))}` })
  t.match(log.at(-1), { level: 'error', message: /; fix: copy the file again/ })
  t.same(values(await infer('m', { X: row(1) })), [2])
})

t.test('a load and a check find the same faults', async (t) => {
  const faults = {
    changed: [onnx(addGraph(2), agent('MD5:1/model.onnx', GOOD)), 'Mismatched MD5 hash for file 1/model.onnx'],
    absent: [onnx(addGraph(), agent('MD5:1/weights', GOOD)), '1/weights, which is no file'],
    folder: [onnx(addGraph(), agent('MD5:1', GOOD)), 'which is no file'],
    outside: [onnx(addGraph(), agent('MD5:../changed/1/model.onnx', GOOD)), "inside the model's folder"],
    algorithm: [onnx(addGraph(), agent('CRC:1/model.onnx', GOOD)), 'is not MD5:FILE'],
    short: [onnx(addGraph(), agent('MD5:1/model.onnx', 'abc')), 'not 32 hexadecimal digits'],
    other: [onnx(addGraph(), agent('a', 'b', 'decrypt')), "agent 'decrypt' is not supported"],
    pipeline: [ensemble(pipe('sound'), agent('MD5:config.pbtxt', GOOD)), 'Mismatched MD5 hash for file config.pbtxt'],
    runtime: [onnx(addGraph(), { extra: 'runtime: "model.py"' }), "the runtime 'model.py' is not supported"],
  }
  const models = Object.fromEntries(Object.entries(faults).map(([name, [model]]) => [name, model]))
  const modelRepository = repository(t, {
    ...models,
    sound: onnx(addGraph(), { extra: 'runtime: "libtriton_onnxruntime.so"' }),
  })
  const { runtime } = await serve(t, modelRepository, { exitOnError: false })
  const [index, inspected] = await Promise.all([runtime.control.index(), inspect({ modelRepository })])
  t.match(
    index.find(({ name }) => name === 'sound'),
    { state: 'READY' },
  )
  for (const [model, [, message]] of Object.entries(faults)) {
    t.match(
      index.find(({ name }) => name === model),
      { state: 'UNAVAILABLE', reason: message },
      model,
    )
    t.match(
      inspected.models.get(model).findings.find(({ severity }) => severity === 'error'),
      { message },
      model,
    )
  }
})
