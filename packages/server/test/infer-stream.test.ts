// What infer_stream answers.
import t from 'tap'
import { counter, ENDLESS } from '../../runtime/test/counter.ts'
import { addGraph, ensemble, onnx, pipe, row, until, values } from '../../runtime/test/support.ts'
import { echo, serveHttp } from './support.ts'

const { model, runs } = counter(t)
const models = { echo, counter: model, add: onnx(addGraph()), streaming: ensemble(pipe('counter', 'add')) }
const { client } = await serveHttp(t, models, { runtime: { debugTensors: true } })

const x = (value) => ({ X: { datatype: 'FP32', ...row(value) } })
async function all(...call) {
  const results = []
  for await (const result of client.inferStream(...call)) results.push(result)
  return results
}

t.test('any model answers in events, however its request travels', async (t) => {
  for (const options of [{}, { binary: false }, { compression: 'gzip', version: 1 }]) {
    t.same(
      (await all('streaming', x(3), options)).flatMap((result) => values(result)),
      [1, 2, 3],
    )
    t.same(
      (await all('add', x(3), options)).flatMap((result) => values(result)),
      [4],
    )
  }
  t.same(await all('streaming', x(0)), [])
  const inputs = {
    BYTES: { shape: [1], data: [Buffer.of(255)] },
    INT64: { shape: [1], data: BigInt64Array.of(2n ** 62n + 1n) },
  }
  t.same(values((await all('echo', inputs, { outputs: ['INT64_OUT'] }))[0], 'INT64_OUT'), [2n ** 62n + 1n])
  await t.rejects(all('echo', inputs), { code: 'INVALID_ARG', message: /not UTF-8/ })
})

t.test('the explanation follows the last item, or comes with the error', async (t) => {
  const results = await all('streaming', x(2), { parameters: { explain: true } })
  t.same(results.map(({ outputs }) => Object.keys(outputs)).flat(), ['Y', 'Y'])
  t.has(JSON.parse(results.at(-1).parameters.explain), { model: 'streaming' })
  const failing = all('counter', x(2), { parameters: { explain: true, failAt: 1 } })
  await t.rejects(failing, { message: /failed at 1/, explain: /"model":"counter"/ })
})

t.test('a refusal has its code, and leaving cancels', async (t) => {
  await t.rejects(all('absent', x(1)), { code: 'NOT_FOUND', message: /'absent'/ })
  await t.rejects(all('counter', {}), { code: 'INVALID_ARG' })
  const stream = client.inferStream('counter', x(ENDLESS), { id: 'left' })
  t.has(await stream.next(), { value: { id: 'left' } })
  await stream.return()
  await until(() => runs.left?.ended)
})
