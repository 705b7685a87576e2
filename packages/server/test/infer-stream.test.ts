// What infer_stream answers.
import t from 'tap'
import { counter, ENDLESS, stumbler } from '../../runtime/test/counter.ts'
import { addGraph, ensemble, javascript, onnx, pipe, row, until, values } from '../../runtime/test/support.ts'
import { echo, serveHttp } from './support.ts'

const REFUSES = 'export function execute() { throw new Error("refused") }'
const { model, runs } = counter(t)
const models = {
  echo,
  stumbler,
  counter: model,
  add: onnx(addGraph()),
  streaming: ensemble(pipe('counter', 'add')),
  refuses: javascript(REFUSES),
  halted: ensemble(pipe('counter', 'refuses')),
}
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
})

t.test('binary outputs carry what JSON cannot', async (t) => {
  const inputs = {
    BYTES: { shape: [3], data: [Buffer.of(255, 0), Buffer.of(), Buffer.of(10)] },
    FP16: { datatype: 'FP16', shape: [2], data: Uint16Array.of(0x3c00, 0xfc00) },
    INT64: { shape: [0], data: new BigInt64Array() },
  }
  const { outputs } = await client.infer('echo', inputs)
  t.same(outputs.FP16_OUT.data, inputs.FP16.data)
  t.same((await all('echo', inputs))[0].outputs, outputs)
  t.same((await all('echo', inputs, { outputs: ['BYTES_OUT'] }))[0].outputs, { BYTES_OUT: outputs.BYTES_OUT })
})

t.test('an inner tensor from before the stream comes once', async (t) => {
  const results = await all('streaming', x(2), { outputs: ['X', 'Y'] })
  t.same(
    results.map(({ outputs }) => Object.keys(outputs).sort()),
    [['X', 'Y'], ['Y']],
  )
})

t.test('the explanation follows the last item, or comes with the error', async (t) => {
  const results = await all('streaming', x(2), { parameters: { explain: true } })
  t.same(results.map(({ outputs }) => Object.keys(outputs)).flat(), ['Y', 'Y'])
  t.has(JSON.parse(results.at(-1).parameters.explain), { model: 'streaming' })
  const failing = all('counter', x(2), { parameters: { explain: true, failAt: 1 } })
  await t.rejects(failing, { message: /failed at 1/, explain: /"model":"counter"/ })
})

t.test('an error that does not end the stream is explained too', async (t) => {
  const { message, explain } = await all('stumbler', x(1), { parameters: { explain: true } }).catch((error) => error)
  t.equal(message, 'stumbled')
  t.has(JSON.parse(explain), { model: 'stumbler', error: 'stumbled', responses: 2, note: 'unfinished' })
})

t.test("a failed ensemble's time includes that of the steps that were still running", async (t) => {
  const { explain } = await all('halted', x(2), { parameters: { explain: true, holdAt: 1 } }).catch((error) => error)
  const { compute_us, calls } = JSON.parse(explain)
  t.has(calls, [{ model: 'counter', note: 'unfinished' }, { model: 'refuses' }])
  // Each is rounded down.
  t.ok([0, 1].includes(compute_us - calls[0].compute_us - calls[1].compute_us), explain)
})

t.test('a refusal has its code, and leaving cancels', async (t) => {
  await t.rejects(all('absent', x(1)), { code: 'NOT_FOUND', message: /'absent'/ })
  await t.rejects(all('counter', {}), { code: 'INVALID_ARG' })
  const stream = client.inferStream('counter', x(ENDLESS), { id: 'left' })
  t.has(await stream.next(), { value: { id: 'left' } })
  await stream.return()
  await until(() => runs.left?.ended)
})
