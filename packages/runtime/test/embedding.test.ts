import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { Consort } from '@consort/runtime'
import t from 'tap'
import { addGraph, ensemble, gate, javascript, onnx, pipe, repository, row } from './support.ts'

t.test('a repository is called with no socket', async (t) => {
  const held = gate(t)
  const modelRepository = repository(t, {
    add: onnx(addGraph()),
    held: javascript(held.source),
    e: ensemble(pipe('add', 'add')),
  })
  const consort = await Consort.open({ modelRepository })
  t.teardown(() => consort.close())

  const data = Float32Array.of(1, 2)
  const answer = consort.infer('e', { X: { shape: [2, 1], data } }, { id: 'r1' })
  data.fill(0)
  t.has(await answer, { id: 'r1', modelName: 'e', modelVersion: 1 })
  t.strictSame((await answer).outputs, { Y: { datatype: 'FP32', shape: [2, 1], data: Float32Array.of(3, 4) } })
  t.equal(await consort.isReady(), true)
  t.equal(consort.modelMetadata('e').platform, 'ensemble')
  t.equal(consort.modelConfig('add').max_batch_size, 8)
  t.equal(consort.statistics('add')[0].inference_count, 4)
  await t.rejects(consort.infer('other', {}), { name: 'ConsortError', code: 'NOT_FOUND' })
  await t.rejects(consort.infer('e', { X: row('one') }), { name: 'ConsortError', code: 'INVALID_ARG' })

  const controller = new AbortController()
  const [running, queued] = [undefined, controller.signal].map((signal, x) =>
    consort.infer('held', { X: row(x) }, { signal }),
  )
  controller.abort()
  await t.rejects(queued, { code: 'CANCELLED' })
  await t.rejects(consort.infer('held', { X: row(2) }, { signal: controller.signal }), { code: 'CANCELLED' })
  held.open()
  await running
  t.same(held.batches, [[0]])
})

t.test('bad options are named', async (t) => {
  await t.rejects(Consort.open(), /modelRepository must be/)
  await t.rejects(Consort.open({ modelRepository: '.', memoryBudget: '1GiB' }), /memoryBudget must be a whole number/)
})

t.test('a script gets its answers, and ends without calling close', async (t) => {
  const echo = javascript('export const execute = ({ inputs }) => ({ Y: inputs.X })')
  const modelRepository = repository(t, { add: onnx(addGraph()), echo, e: ensemble(pipe('add', 'echo', 'add')) })
  const script = `import { Consort } from 'consort'
    const consort = await Consort.open({ modelRepository: process.argv[1] })
    let X = { shape: [1, 1], data: [0] }
    for (let round = 0; round < 500; round++) X = (await consort.infer('e', { X })).outputs.Y
    console.log(X.data[0])`
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script, modelRepository])
  t.equal(stdout, '1000\n')
})
