// What requests and responses hold besides their tensors is counted and limited.
import { getHeapStatistics } from 'node:v8'
import t from 'tap'
import { toInferRequest } from '@consort/protocol'
import { adder } from './control-support.ts'
import { gate, javascript, python, row, serve, until } from './support.ts'

const MIB = 2 ** 20
const X = { X: row(1) }
const text = (length) => ({ a: 'a'.repeat(length - 1) })
const many = (count) => Object.fromEntries(Array.from({ length: count }, (_, at) => [`p${at}`, at]))

/** Its input is the length of a parameter. */
const CALLER = `export const execute = async ({ inputs }, { infer }) =>
  (await infer('held', inputs, { parameters: { a: 'a'.repeat(inputs.X.data[0]) } })).outputs`
const TALKER = `import triton_python_backend_utils as pb
class TritonPythonModel:
    def execute(self, requests):
        x = requests[0].inputs()[0].as_numpy()
        return [pb.InferenceResponse([pb.Tensor("Y", x)], parameters={"a": "a" * int(x.max())})]`

t.test('limits', async (t) => {
  const { infer } = await serve(t, { held: adder(1), caller: javascript(CALLER), talker: python(TALKER) })
  await t.resolves(infer('held', X, { id: 'a'.repeat(4096), parameters: text(MIB) }))
  await t.resolves(infer('held', X, { parameters: many(4096) }))
  for (const [options, message] of [
    [{ parameters: text(MIB + 1) }, /^the request's parameters have 1048577 characters/],
    [{ parameters: { ['a'.repeat(8 * MIB)]: 1 } }, /^the request's parameters have 8388608 characters/],
    [{ parameters: many(4097) }, /^the request's parameters are more than the limit of 4096$/],
    [{ id: 'a'.repeat(MIB) }, /^the request's id has 1048576 characters/],
    [{ sequence: { id: 'a'.repeat(4097), start: true } }, /^the request's sequence_id has 4097 characters/],
  ]) {
    await t.rejects(infer('held', X, options), { code: 'INVALID_ARG', message })
  }
  await t.rejects(infer('caller', { X: row(MIB) }), /the request's parameters have 1048577 characters/)
  await t.rejects(infer('talker', { X: row(MIB) }), { code: 'INTERNAL', message: /gave a response whose parameters/ })
  const { message } = await infer('held', X, { outputs: ['a'.repeat(8 * MIB)] }).catch((error) => error)
  t.match(message.slice(32 * 1024), /^ \[\d+ characters left out\]$/)
})

t.test('the budget counts those of requests, calls and unread responses', async (t) => {
  const held = gate(t)
  const models = { held: javascript(held.source), caller: javascript(CALLER), talker: python(TALKER), other: adder(1) }
  const { runtime, infer } = await serve(t, models, { memoryBudget: 32 * MIB })
  const usedMib = () => Math.round(runtime.memoryStatus().used_bytes / MIB)

  const response = await new Promise((onResponse, onFailure) => {
    const request = toInferRequest({ X: row(MIB - 1) }, {}, () => 'FP32')
    runtime.model('talker').infer(request, { onResponse, onFailure })
  })
  t.equal(usedMib(), 2)
  response.release()
  const called = infer('caller', { X: row(MIB - 1) })
  await held.holds(1)
  t.equal(usedMib(), 2)

  const answers = Array.from({ length: 20 }, () => infer('held', X, { parameters: text(MIB) }))
  t.equal(usedMib(), 12)
  await t.rejects(answers.at(-1), { code: 'UNAVAILABLE', message: /--memory-budget/ })
  await t.resolves(infer('other', X))
  held.open()
  await Promise.all([called, answers[0]])
})

t.test('a budget that is larger than the heap does not let them fill the heap', async (t) => {
  const held = gate(t)
  const heapBytes = getHeapStatistics().heap_size_limit
  const { runtime, infer } = await serve(t, { held: javascript(held.source) }, { memoryBudget: heapBytes })
  // They share one string, so the test itself needs little memory.
  const parameters = text(MIB)
  const answers = Array.from({ length: heapBytes / MIB / 4 }, () => infer('held', X, { parameters }))
  await t.rejects(answers.at(-1), { code: 'UNAVAILABLE', message: /a quarter of Node's heap/ })
  for (const answer of answers.reverse()) answer.cancel()
  held.open()
  await until(() => runtime.memoryStatus().used_bytes === 0)
})
